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
	number    int32
	statement eval.Statement
	atoms     eval.Clause
	copies    int
}

func (e entry) candidate() Candidate { return Candidate{e.number, e.statement.Condition()} }

// Builder gathers statements. The zero Builder has none.
type Builder struct {
	entries    []entry
	statements int32
}

// Add adds a statement, which matters if it is true or raises one of the counted
// errors. Statements are numbered from zero.
func (b *Builder) Add(statement eval.Statement, counted eval.Errors) {
	for _, clause := range statement.Guard(counted) {
		b.entries = append(b.entries, entry{b.statements, statement, clause, 1})
	}
	b.statements++
}

// Build returns the index of the statements added.
func (b *Builder) Build() *Index {
	x := new(Index)
	x.root.split(b.entries)
	return x
}

// fill makes an empty node the subtree of the entries.
func (n *node) fill(entries []entry) *node {
	if len(entries) > fewStatements {
		n.split(entries)
		return n
	}
	n.candidates = n.few[:len(entries)]
	for i, e := range entries {
		n.candidates[i] = e.candidate()
	}
	return n
}

// label names one child of a node.
type label struct {
	input *eval.Input
	kinds eval.Kinds
	test  eval.Test // if kinds is empty
}

func (l label) isValue() bool { return l.kinds == 0 && l.test.Relation == eval.Equals }

func (l label) raisedFlag() (eval.Field, bool) {
	flag, isFlag := l.input.Flag()
	return flag, isFlag && l.kinds == 0 && l.test.IsTrue()
}

// group is the entries of one child.
type group struct {
	label
	entries []entry
}

// split files each entry under its most telling atom.
func (n *node) split(entries []entry) {
	variety := countValues(entries)
	var groups []group
	groupOf := map[label]int{}
	file := func(l label, e entry) {
		place, known := groupOf[l]
		if !known {
			place, groups = len(groups), append(groups, group{label: l})
			groupOf[l] = place
		}
		// A flag that is listed as raised may yet be false, so it stays in the statement.
		if _, isFlag := l.raisedFlag(); l.isValue() && !isFlag {
			e.statement = e.statement.Given(l.input, l.test.Key)
		}
		groups[place].entries = append(groups[place].entries, e)
	}
	for _, e := range entries {
		atom, rest, ok := e.take(variety)
		if !ok {
			n.candidates = append(n.candidates, e.candidate())
			continue
		}
		if atom.Kinds != 0 {
			file(label{input: atom.Input, kinds: atom.Kinds}, rest)
		}
		for _, test := range atom.Tests {
			file(label{input: atom.Input, test: test}, rest)
		}
	}
	n.attach(groups)
}

func (n *node) attach(groups []group) {
	values := map[*eval.Input]int{}
	for _, g := range groups {
		if g.isValue() {
			values[g.input]++
		}
	}
	branchOf := map[*eval.Input]int{}
	for _, g := range groups {
		if flag, ok := g.raisedFlag(); ok {
			if n.flags == nil {
				n.flags = map[eval.Field]*node{}
			}
			n.flags[flag] = new(node).fill(g.entries)
			continue
		}
		if _, ok := branchOf[g.input]; !ok {
			branchOf[g.input] = len(n.branches)
			n.branches = append(n.branches, branch{input: g.input, values: newTable(values[g.input])})
		}
		n.branches[branchOf[g.input]].attach(g)
	}
}

func (b *branch) attach(g group) {
	switch {
	case g.isValue():
		b.values.add(g.test.Key).fill(g.entries)
	case g.kinds != 0:
		b.kinds = append(b.kinds, kindsChild{g.kinds, new(node).fill(g.entries)})
	case g.test.Relation == eval.HasPrefix:
		b.prefixes = b.prefixes.with(g.test.Text(), new(node).fill(g.entries), fromStart)
	default:
		b.suffixes = b.suffixes.with(g.test.Text(), new(node).fill(g.entries), fromEnd)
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
	return best, entry{e.number, e.statement, atoms, e.copies * width(best)}, true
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
