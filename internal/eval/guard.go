package eval

import "slices"

// Guard is a cheap test that a request must pass for a statement to matter. It
// holds if any of its clauses does. It may hold needlessly but never fails wrongly,
// so whenever a guard would grow large it is loosened instead.
type Guard []Clause

// Clause holds if all its atoms do. Each is about another input.
type Clause []Atom

// Atom holds if its input is of one of the Kinds or passes one of the Tests.
type Atom struct {
	Input *Input
	Kinds Kinds
	Tests []Test
}

// Test compares an input with a constant.
type Test struct {
	Relation Relation
	Key      Key
}

// Relation is the way in which a Test compares.
type Relation uint8

// The relations. A prefix or suffix is the Text of its test.
const (
	Equals Relation = iota
	HasPrefix
	HasSuffix
)

// Text returns the string that the test compares with.
func (t Test) Text() string { return t.Key.s }

// IsBool reports whether the test compares with true or false.
func (t Test) IsBool() bool { return t.Key.kind == KindBool }

// IsTrue reports whether the test compares with true.
func (t Test) IsTrue() bool { return t.IsBool() && t.Key.n != 0 }

const (
	maxClauses = 16
	maxAtoms   = 8
	// maxTests bounds what one large set, used by many statements, adds to an index.
	maxTests = 1024
)

var (
	never  Guard
	always = Guard{{}}
)

func when(condition bool) Guard {
	if condition {
		return always
	}
	return never
}

// guardOf makes a guard of one atom, less what its input can never be.
func guardOf(input *Input, kinds Kinds, tests ...Test) Guard {
	atom := Atom{input, kinds & input.kinds, testsOfKinds(tests, input.kinds&^kinds)}
	switch {
	case atom.Kinds == input.kinds:
		return always
	case atom.impossible():
		return never
	}
	return Guard{{atom}}
}

func (a Atom) impossible() bool { return a.Kinds == 0 && len(a.Tests) == 0 }

func testsOfKinds(tests []Test, kinds Kinds) []Test {
	isOther := func(test Test) bool { return !kinds.Has(test.Key.kind) }
	if slices.ContainsFunc(tests, isOther) {
		return slices.DeleteFunc(slices.Clone(tests), isOther)
	}
	return tests
}

// both returns a guard that holds whenever a and b do.
func both(a, b Guard) Guard {
	if len(a)*len(b) > maxClauses {
		b = Guard{b.common()}
	}
	var product Guard
	for _, x := range a {
		for _, y := range b {
			if clause, possible := x.and(y); possible {
				product = product.with(clause)
			}
		}
	}
	return product
}

func (c Clause) and(other Clause) (Clause, bool) {
	joined := slices.Clone(c)
	for _, atom := range other {
		switch i := joined.find(atom.Input); {
		case i >= 0:
			if joined[i] = joined[i].and(atom); joined[i].impossible() {
				return nil, false
			}
		case len(joined) < maxAtoms:
			joined = append(joined, atom)
		}
	}
	return joined, true
}

func (c Clause) find(input *Input) int {
	return slices.IndexFunc(c, func(a Atom) bool { return a.Input == input })
}

// and keeps a's tests where both atoms have some, rather than intersect them.
func (a Atom) and(b Atom) Atom {
	return Atom{a.Input, a.Kinds & b.Kinds, concat(testsOfKinds(a.Tests, b.possibleKinds()), testsOfKinds(b.Tests, a.Kinds))}
}

func (a Atom) or(b Atom) Atom {
	switch {
	case slices.Equal(a.Tests, b.Tests):
		return Atom{a.Input, a.Kinds | b.Kinds, a.Tests}
	case len(a.Tests)+len(b.Tests) > maxTests:
		return Atom{a.Input, a.possibleKinds() | b.possibleKinds(), nil}
	}
	return Atom{a.Input, a.Kinds | b.Kinds, concat(a.Tests, b.Tests)}
}

// possibleKinds returns the kinds that the input can have when the atom holds.
func (a Atom) possibleKinds() Kinds {
	kinds := a.Kinds
	for _, test := range a.Tests {
		kinds |= KindsOf(test.Key.kind)
	}
	return kinds
}

func concat(a, b []Test) []Test {
	if len(a) == 0 {
		return b
	}
	return append(slices.Clip(a), b...)
}

// either returns a guard that holds whenever one of the guards does.
func either(guards ...Guard) Guard {
	var union Guard
	for _, guard := range guards {
		for _, clause := range guard {
			union = union.with(clause)
		}
	}
	if len(union) > maxClauses {
		return Guard{union.common()}
	}
	return union
}

// with adds a clause to a guard that the caller owns, merging where it can.
func (g Guard) with(clause Clause) Guard {
	for i, old := range g {
		if merged, ok := old.or(clause); ok {
			return slices.Delete(g, i, i+1).with(merged)
		}
	}
	return append(g, clause)
}

// or merges two clauses if one covers the other, or they differ in one atom.
func (c Clause) or(other Clause) (Clause, bool) {
	mine, theirs := c.uncovered(other), other.uncovered(c)
	switch {
	case len(mine) == 0:
		return c, true
	case len(theirs) == 0:
		return other, true
	case len(mine) > 1 || len(theirs) > 1 || mine[0].Input != theirs[0].Input:
		return nil, false
	}
	merged := slices.Clone(c)
	merged[c.find(mine[0].Input)] = mine[0].or(theirs[0])
	return merged, true
}

// uncovered lists the atoms of c that may fail where other holds.
func (c Clause) uncovered(other Clause) (atoms []Atom) {
	for _, atom := range c {
		i := other.find(atom.Input)
		if i < 0 || other[i].Kinds&^atom.Kinds != 0 ||
			!slices.Equal(other[i].Tests, atom.Tests) && len(testsOfKinds(other[i].Tests, anyKind&^atom.Kinds)) > 0 {
			atoms = append(atoms, atom)
		}
	}
	return atoms
}

// common loosens a guard to one clause about the inputs that all its clauses test.
func (g Guard) common() Clause {
	var shared Clause
atoms:
	for _, atom := range g[0] {
		for _, clause := range g[1:] {
			i := clause.find(atom.Input)
			if i < 0 {
				continue atoms
			}
			atom = atom.or(clause[i])
		}
		shared = append(shared, atom)
	}
	return shared
}
