// Package index finds the statements that can matter to a request.
//
// It is a decision tree over the guards that the compiler derives. Each branch
// reads one input, such as the tool or the host, and looks it up by value, prefix,
// suffix or kind, so a search costs the same for ten statements as for 100,000.
// A statement is left out only when its guard fails, which never changes a result.
package index

import (
	"slices"

	"github.com/sluice/sluice/internal/eval"
)

// Index is immutable and safe for concurrent use.
type Index struct{ root node }

// Candidate is a statement that may matter to a request.
type Candidate struct {
	Statement int32
	// Condition evaluates it for that request, without repeating the tests that the
	// search has made.
	Condition eval.Condition
}

type node struct {
	candidates []Candidate
	// few backs a leaf's candidates, which saves a trip to cold memory.
	few      [fewStatements]Candidate
	branches []branch
	flags    map[eval.Field]*node
}

// branch holds the subtrees that depend on one input.
type branch struct {
	input    *eval.Input
	values   table
	prefixes *trie
	suffixes *trie
	kinds    []kindsChild
}

type kindsChild struct {
	kinds eval.Kinds
	node  *node
}

// AlwaysChecked returns the statements that no request can rule out.
func (x *Index) AlwaysChecked() []Candidate { return x.root.candidates }

// Candidates returns, in order, the statements whose guards may hold. It reuses
// the memory of buf.
func (x *Index) Candidates(buf []Candidate, env *eval.Env) []Candidate {
	found := x.root.collect(buf[:0], env)
	slices.SortFunc(found, func(a, b Candidate) int { return int(a.Statement - b.Statement) })
	return slices.CompactFunc(found, func(a, b Candidate) bool { return a.Statement == b.Statement })
}

func (n *node) collect(found []Candidate, env *eval.Env) []Candidate {
	if n == nil {
		return found
	}
	found = append(found, n.candidates...)
	for i := range n.branches {
		found = n.branches[i].collect(found, env)
	}
	if n.flags != nil {
		for _, flag := range env.Raised() {
			found = n.flags[flag].collect(found, env)
		}
	}
	return found
}

func (b *branch) collect(found []Candidate, env *eval.Env) []Candidate {
	value := env.Read(b.input)
	if key, ok := value.ScalarKey(); ok {
		found = b.values.find(key).collect(found, env)
	}
	if value.Kind() == eval.KindString {
		found = b.prefixes.collect(found, env, value.Text(), fromStart)
		found = b.suffixes.collect(found, env, value.Text(), fromEnd)
	}
	for _, child := range b.kinds {
		if child.kinds.Has(value.Kind()) {
			found = child.node.collect(found, env)
		}
	}
	return found
}
