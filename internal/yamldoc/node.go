package yamldoc

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"
)

// Node is a value in a document, with aliases followed, or the place where
// one is absent.
type Node struct {
	file     *file
	yaml     *yaml.Node // nil where absent
	name     string     // what messages call it
	at       Position
	required bool // null is a mistake rather than an absence
	reported bool // absent because of a problem that is already on record
}

// Field is a value read from a document.
type Field[T any] struct {
	// Value holds what could be read, or the default.
	Value T
	// Position is that of the value, or of the mapping that lacks it.
	Position Position
	// Given is false for a key that is absent or null.
	Given bool
	// Faulty means that a problem with the field has been reported. Such a
	// field counts as given, so that it is not also reported as missing.
	Faulty bool
}

// OK reports whether Value is what the document says.
func (f Field[T]) OK() bool { return f.Given && !f.Faulty }

// Or returns f with a default in place of a value that was not given.
func (f Field[T]) Or(value T) Field[T] {
	if !f.Given {
		f.Value = value
	}
	return f
}

func (f *file) node(n *yaml.Node, name string) Node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return Node{file: f, yaml: n, name: name, at: f.position(n)}
}

// Position returns where n is, or where the mapping that lacks it is.
func (n Node) Position() Position { return n.at }

// Given reports whether n is neither absent nor null.
func (n Node) Given() bool { return n.Type() != Null }

// Unreadable reports whether n is absent because of a problem already reported.
func (n Node) Unreadable() bool { return n.reported }

// YAML returns the library's node, or nil where n is absent.
func (n Node) YAML() *yaml.Node { return n.yaml }

// ReportingTo returns n for another reader, whose problems go to its own list.
func (n Node) ReportingTo(problems *Problems) Node {
	f := *n.file
	f.problems = problems
	n.file = &f
	return n
}

// Report records a problem at n.
func (n Node) Report(message, hint string) { n.file.problems.Add(n.at, message, hint) }

// Read makes a field of n. It calls convert only where there is something to
// convert, and marks the field as faulty if convert reports a problem.
func Read[T any](n Node, convert func(Node) T) Field[T] {
	field := Field[T]{Position: n.at, Given: n.reported || n.required || n.Given(), Faulty: n.reported}
	if field.OK() {
		before := len(*n.file.problems)
		field.Value = convert(n)
		field.Faulty = len(*n.file.problems) > before
	}
	return field
}

// Text reads a string. A number or boolean gives its text as written.
func (n Node) Text() Field[string] {
	return Read(n, func(n Node) string {
		switch n.Type() {
		case String, Number, Bool:
			return n.yaml.Value
		case Null:
			n.Report(n.name+" has no value", "write the value after the colon; quote it if it starts with #")
		default:
			n.mismatch("a string", "put quotes around text that starts with punctuation or holds a colon")
		}
		return ""
	})
}

// Enum reads a string that must be one of values.
func Enum[T ~string](n Node, values ...T) Field[T] {
	n.required = n.yaml != nil // a blank choice must not pass for the default
	return Read(n, func(n Node) T {
		text := n.Text()
		if text.Faulty || slices.Contains(values, T(text.Value)) {
			return T(text.Value)
		}
		known := make([]string, len(values))
		for i, value := range values {
			known[i] = string(value)
		}
		n.Report(fmt.Sprintf("%s cannot be %.80q", n.name, text.Value), Suggest(text.Value, known))
		return ""
	})
}

// List reads a sequence with one call of read for each item. The field is
// faulty if n is no sequence or any item is faulty; it keeps every item.
func List[T any](n Node, read func(Node) T) Field[[]T] {
	return Read(n, func(n Node) []T {
		if n.Type() != Sequence {
			n.mismatch("a list", `start each item with "- ", or write [a, b]`)
			return nil
		}
		items := make([]T, len(n.yaml.Content))
		name := "an item of " + n.name
		for i, child := range n.yaml.Content {
			item := n.file.node(child, name)
			item.required = true
			items[i] = read(item)
		}
		return items
	})
}

func (n Node) mismatch(want, hint string) {
	got := string(n.Type())
	if n.Type() == Unsupported {
		got, hint = fmt.Sprintf("a value tagged %.80q", n.yaml.Tag), "remove the tag, or quote text that starts with !"
	}
	n.Report(fmt.Sprintf("%s must be %s, not %s", n.name, want, got), hint)
}
