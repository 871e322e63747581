package index

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/eval"
)

const (
	// fewStatements cost less to evaluate than to narrow further.
	fewStatements = 3
	// maxCopies stops a statement that lists many tools and many hosts from being
	// filed under every pair.
	maxCopies = 64
)

// entry is one clause of a statement's guard, less the atoms tested on the way down.
type entry struct {
	statement int32
	atoms     eval.Clause
	copies    int
}

// New indexes statements by their guards, numbering them from zero.
func New(guards []eval.Guard) *Index {
	var entries []entry
	for statement, guard := range guards {
		for _, clause := range guard {
			entries = append(entries, entry{int32(statement), clause, 1})
		}
	}
	return &Index{split(entries)}
}

func build(entries []entry) *node {
	if len(entries) > fewStatements {
		return split(entries)
	}
	n := &node{statements: make([]int32, len(entries))}
	for i, e := range entries {
		n.statements[i] = e.statement
	}
	return n
}

// label names one child of a node.
type label struct {
	input *eval.Input
	kinds eval.Kinds
	test  eval.Test // if kinds is empty
}

// split files each entry under its most telling atom.
func split(entries []entry) *node {
	n := new(node)
	variety := countValues(entries)
	var labels []label
	groups := map[label][]entry{}
	file := func(l label, e entry) {
		if groups[l] == nil {
			labels = append(labels, l)
		}
		groups[l] = append(groups[l], e)
	}
	for _, e := range entries {
		atom, rest, ok := e.take(variety)
		if !ok {
			n.statements = append(n.statements, e.statement)
			continue
		}
		if atom.Kinds != 0 {
			file(label{input: atom.Input, kinds: atom.Kinds}, rest)
		}
		for _, test := range atom.Tests {
			file(label{input: atom.Input, test: test}, rest)
		}
	}
	branchOf := map[*eval.Input]int{}
	for _, l := range labels {
		n.attach(l, build(groups[l]), branchOf)
	}
	return n
}

func (n *node) attach(l label, child *node, branchOf map[*eval.Input]int) {
	if flag, ok := l.input.Flag(); ok && l.kinds == 0 && l.test.IsTrue() {
		if n.flags == nil {
			n.flags = map[eval.Field]*node{}
		}
		n.flags[flag] = child
		return
	}
	if _, ok := branchOf[l.input]; !ok {
		branchOf[l.input] = len(n.branches)
		n.branches = append(n.branches, branch{input: l.input})
	}
	switch b := &n.branches[branchOf[l.input]]; {
	case l.kinds != 0:
		b.kinds = append(b.kinds, kindsChild{l.kinds, child})
	case l.test.Relation == eval.HasPrefix:
		b.prefixes = b.prefixes.with(l.test.Text(), child, fromStart)
	case l.test.Relation == eval.HasSuffix:
		b.suffixes = b.suffixes.with(l.test.Text(), child, fromEnd)
	default:
		b.values.Set(l.test.Key, child)
	}
}

// countValues counts the different constants that each input is compared with.
func countValues(entries []entry) map[*eval.Input]int {
	variety := map[*eval.Input]int{}
	seen := map[label]struct{}{}
	for _, e := range entries {
		for _, atom := range e.atoms {
			for _, test := range atom.Tests {
				before := len(seen)
				seen[label{input: atom.Input, test: test}] = struct{}{}
				variety[atom.Input] += len(seen) - before
			}
		}
	}
	return variety
}

// take removes the atom that is likeliest to fail for most requests.
func (e entry) take(variety map[*eval.Input]int) (best eval.Atom, rest entry, ok bool) {
	atoms := slices.DeleteFunc(slices.Clone(e.atoms), func(a eval.Atom) bool {
		return e.copies > 1 && e.copies*width(a) > maxCopies
	})
	if len(atoms) == 0 {
		return best, rest, false
	}
	best = slices.MaxFunc(atoms, func(a, b eval.Atom) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(variety[a.Input], variety[b.Input]))
	})
	atoms = slices.DeleteFunc(atoms, func(a eval.Atom) bool { return a.Input == best.Input })
	return best, entry{e.statement, atoms, e.copies * width(best)}, true
}

// width is the number of children that an atom files its entry under.
func width(a eval.Atom) int { return len(a.Tests) + min(int(a.Kinds), 1) }

// rank orders atoms by how much they rule out. A flag rules out most, but it
// comes second because reading it can mean scanning the body.
func rank(a eval.Atom) int {
	_, isFlag := a.Input.Flag()
	switch {
	case len(a.Tests) == 0:
		return 0
	case isFlag && a.Tests[0].IsTrue():
		return 3
	case a.Tests[0].IsBool():
		return 1
	case a.Kinds != 0:
		return 2
	}
	return 4
}
