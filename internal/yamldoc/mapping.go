package yamldoc

import (
	"fmt"
	"iter"
	"slices"

	"go.yaml.in/yaml/v4"
)

// Mapping is a YAML mapping with its merge keys resolved.
type Mapping struct {
	node     Node
	entries  []entry
	index    map[string]int
	misspelt []string // keys that an unknown key was probably meant to be
	before   int      // the number of problems when reading began
}

type entry struct{ key, value *yaml.Node }

// Mapping reads n as a mapping with any keys. Absence and null give an empty one.
func (n Node) Mapping() *Mapping {
	m := &Mapping{node: n, before: len(*n.file.problems)}
	switch n.Type() {
	case Null:
	case Map:
		m.collect()
	default:
		n.mismatch("a mapping", `write indented "key: value" lines, with a space after each colon`)
		m.node.reported = true
	}
	return m
}

// Fields reads n as a mapping that may hold only the given keys.
func (n Node) Fields(keys ...string) *Mapping { return n.Mapping().Only(keys...) }

// collect gathers the mapping's own entries, then the merged ones that they
// do not override.
func (m *Mapping) collect() {
	f, content := m.node.file, m.node.yaml.Content
	m.index = make(map[string]int, len(content)/2)
	var merges []Node
	for pair := range slices.Chunk(content, 2) {
		key := f.node(pair[0], "a key")
		if key.yaml.Tag == "!!merge" {
			merges = append(merges, f.node(pair[1], `"<<"`))
		} else if key.yaml.Kind != yaml.ScalarNode || key.Type() == Unsupported {
			key.mismatch("a string", "put quotes around the key")
		} else if first, added := m.add(entry{key.yaml, pair[1]}); !added {
			f.problems.Add(f.position(pair[0]), fmt.Sprintf("duplicate key %.80q", key.yaml.Value),
				fmt.Sprintf(`it is also on line %d; remove one, or put "---" between separate documents`, first.key.Line))
		}
	}
	for _, merge := range merges {
		sources := []Node{merge}
		if merge.Type() == Sequence {
			sources = List(merge, func(item Node) Node { return item }).Value
		}
		for _, source := range sources {
			for _, merged := range source.Mapping().entries {
				m.add(merged)
			}
		}
	}
}

// add appends e unless its key is taken, and returns the entry that has the key.
func (m *Mapping) add(e entry) (holder entry, added bool) {
	if i, taken := m.index[e.key.Value]; taken {
		return m.entries[i], false
	}
	m.index[e.key.Value] = len(m.entries)
	m.entries = append(m.entries, e)
	return e, true
}

// Only reports every key that is not one of keys, and returns m.
func (m *Mapping) Only(keys ...string) *Mapping {
	for _, e := range m.entries {
		key := e.key.Value
		if slices.Contains(keys, key) {
			continue
		}
		f := m.node.file
		f.problems.Add(f.position(e.key), fmt.Sprintf("unknown key %.80q in %s", key, m.node.name), Suggest(key, keys))
		if meant, ok := Closest(key, keys); ok && !slices.Contains(m.misspelt, meant) {
			m.misspelt = append(m.misspelt, meant)
		}
	}
	return m
}

// Has reports whether the key is there, even with a null value.
func (m *Mapping) Has(key string) bool {
	_, ok := m.index[key]
	return ok
}

// Get returns the value of an optional key.
func (m *Mapping) Get(key string) Node {
	if i, ok := m.index[key]; ok {
		return m.node.file.node(m.entries[i].value, fmt.Sprintf("%.80q", key))
	}
	return Node{file: m.node.file, at: m.node.at, reported: m.node.reported || slices.Contains(m.misspelt, key)}
}

// Require returns the value of a key, and reports its absence.
func (m *Mapping) Require(key string) Node {
	n := m.Get(key)
	if n.yaml == nil && !n.reported {
		n.Report(fmt.Sprintf("%s has no %q", m.node.name, key), fmt.Sprintf(`add "%s:", or check its indentation`, key))
		n.reported = true
	}
	n.required = true
	return n
}

// All yields every key and value in the order written, merged ones last.
func (m *Mapping) All() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		for _, e := range m.entries {
			if !yield(e.key.Value, m.Get(e.key.Value)) {
				return
			}
		}
	}
}

// Position returns where the mapping starts.
func (m *Mapping) Position() Position { return m.node.at }

// Faulty reports whether the mapping is unreadable, or any problem has been
// found since it was opened.
func (m *Mapping) Faulty() bool {
	return m.node.reported || len(*m.node.file.problems) > m.before
}
