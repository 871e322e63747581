// Package syntax parses the dialect of Rust's regex crate, at its default
// settings, into a tree over sets of Unicode characters.
//
// Flags, groups and case folding are resolved while parsing, so the tree says
// only what matches and which match is preferred.
package syntax

import "math"

// Unbounded stands for an endless count or length. Larger figures saturate to it.
const Unbounded = math.MaxInt32

// Op is the kind of a [Node].
type Op uint8

// The kinds of node.
const (
	OpConcat    Op = iota // Subs in a row; with none, the empty text
	OpAlternate           // one of Subs, the earlier preferred
	OpRepeat              // Subs[0], from Min to Max times
	OpClass               // one character of Class
	OpLook                // no text, where Look holds
)

// Node is a part of a pattern. It is immutable, and may appear in several trees.
type Node struct {
	Op       Op
	Lazy     bool // a repeat prefers fewer rounds
	Look     Look
	Class    Class
	Subs     []*Node
	Min, Max int

	// MinLen and MaxLen bound the characters in a match.
	MinLen, MaxLen int

	size   int // characters, assertions and choices once repeats are written out
	height int
}

// OneOf matches one character of class.
func OneOf(class Class) *Node {
	return &Node{Op: OpClass, Class: class, MinLen: 1, MaxLen: 1, size: 1}
}

// Assert matches no text, where look holds.
func Assert(look Look) *Node {
	return &Node{Op: OpLook, Look: look, size: 1}
}

// Concat matches subs in a row.
func Concat(subs ...*Node) *Node {
	if len(subs) == 1 {
		return subs[0]
	}
	n := &Node{Op: OpConcat, Subs: subs}
	for _, sub := range subs {
		n.MinLen = Sum(n.MinLen, sub.MinLen)
		n.MaxLen = Sum(n.MaxLen, sub.MaxLen)
		n.size = Sum(n.size, sub.size)
		n.height = max(n.height, sub.height+1)
	}
	n.size = max(n.size, 1)
	return n
}

// Alternate matches one of subs, of which there must be at least one.
func Alternate(subs ...*Node) *Node {
	if len(subs) == 1 {
		return subs[0]
	}
	n := &Node{Op: OpAlternate, Subs: subs, MinLen: Unbounded, size: len(subs) - 1}
	for _, sub := range subs {
		n.MinLen = min(n.MinLen, sub.MinLen)
		n.MaxLen = max(n.MaxLen, sub.MaxLen)
		n.size = Sum(n.size, sub.size)
		n.height = max(n.height, sub.height+1)
	}
	return n
}

// Repeat matches sub from least to most times.
func Repeat(sub *Node, least, most int, lazy bool) *Node {
	if sub.MaxLen == 0 {
		// A second round of what reads no text changes nothing.
		least, most = min(least, 1), min(most, 1)
	}
	switch {
	case most == 0:
		return Concat()
	case least == 1 && most == 1:
		return sub
	}
	copies, choices := most, most-least
	if most == Unbounded {
		copies, choices = max(least, 1), 2
	}
	return &Node{
		Op: OpRepeat, Subs: []*Node{sub}, Min: least, Max: most, Lazy: lazy,
		MinLen: product(sub.MinLen, least),
		MaxLen: product(sub.MaxLen, most),
		size:   Sum(product(sub.size, copies), choices),
		height: sub.height + 1,
	}
}

// Sum adds two lengths, saturating at [Unbounded].
func Sum(a, b int) int { return int(min(int64(a)+int64(b), Unbounded)) }

func product(a, b int) int { return int(min(int64(a)*int64(b), Unbounded)) }

// Leaves yields the classes and assertions under n, once for each place they are written.
func (n *Node) Leaves(yield func(*Node) bool) { n.walkLeaves(yield) }

func (n *Node) walkLeaves(yield func(*Node) bool) bool {
	if n.Op == OpClass || n.Op == OpLook {
		return yield(n)
	}
	for _, sub := range n.Subs {
		if !sub.walkLeaves(yield) {
			return false
		}
	}
	return true
}
