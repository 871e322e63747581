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
type Index struct{ root *node }

type node struct {
	statements []int32
	branches   []branch
	flags      map[eval.Field]*node
}

// branch holds the subtrees that depend on one input.
type branch struct {
	input    *eval.Input
	values   eval.KeyMap[*node]
	prefixes *trie
	suffixes *trie
	kinds    []kindsChild
}

type kindsChild struct {
	kinds eval.Kinds
	node  *node
}

// AlwaysChecked returns the statements that no request can rule out.
func (x *Index) AlwaysChecked() []int32 { return x.root.statements }

// Candidates returns, in order, the numbers of the statements whose guards may
// hold. It reuses the memory of buf.
func (x *Index) Candidates(buf []int32, env *eval.Env) []int32 {
	found := x.root.collect(buf[:0], env)
	slices.Sort(found)
	return slices.Compact(found)
}

func (n *node) collect(found []int32, env *eval.Env) []int32 {
	if n == nil {
		return found
	}
	found = append(found, n.statements...)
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

func (b *branch) collect(found []int32, env *eval.Env) []int32 {
	value := env.Read(b.input)
	if key, ok := value.ScalarKey(); ok {
		found = b.values.Get(key).collect(found, env)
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
