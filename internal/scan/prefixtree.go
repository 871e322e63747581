package scan

import "github.com/sluice/sluice/internal/scan/syntax"

// A prefixTree compiles fragments into one program in which those that begin
// alike share instructions. That keeps states small however many there are.
type prefixTree struct {
	program *program
	edges   map[edge]int32
	deadEnd int32
}

// An edge is an assertion or a small class that follows the instruction parent.
type edge struct {
	parent int32
	look   syntax.Look
	ranges int
	class  [4]syntax.Range
}

func newPrefixTree(p *program) *prefixTree {
	t := &prefixTree{program: p, edges: map[edge]int32{}}
	t.deadEnd = p.emit(instruction{op: opAssert}) // an empty set of assertions never holds
	p.start = p.emit(fork(t.deadEnd, t.deadEnd, false))
	return t
}

// insert makes the program accept pattern wherever n ends.
func (t *prefixTree) insert(n *syntax.Node, pattern int32) {
	if n.Op == syntax.OpAlternate {
		for _, branch := range n.Subs {
			t.insert(branch, pattern)
		}
		return
	}
	parent, parts := t.program.start, flatten(nil, n)
	for ; len(parts) > 0; parts = parts[1:] {
		part := parts[0]
		e := edge{parent: parent, look: part.Look, ranges: len(part.Class)}
		if part.Op != syntax.OpLook && part.Op != syntax.OpClass || copy(e.class[:], part.Class) < e.ranges {
			break
		}
		if _, ok := t.edges[e]; !ok {
			t.edges[e] = t.attach(parent, t.program.compile(part, t.deadEnd))
		}
		parent = t.edges[e]
	}
	accept := t.program.emit(instruction{op: opAccept, other: pattern})
	t.attach(parent, t.program.compile(syntax.Concat(parts...), accept))
}

// attach adds child to what follows parent, and returns it.
func (t *prefixTree) attach(parent, child int32) int32 {
	next := child
	if siblings := t.program.code[parent].next; siblings != t.deadEnd {
		next = t.program.emit(fork(child, siblings, false))
	}
	t.program.code[parent].next = next
	return child
}
