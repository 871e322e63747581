package scan

import (
	"sync"

	"github.com/sluice/sluice/internal/scan/syntax"
)

// A reach is the part of a pattern from its start to the end of its fragment.
// It tells how far before a candidate the matcher must begin.
type reach struct {
	node       *syntax.Node
	mayBeEmpty bool // the fragment, and so perhaps the reach
	// length is the most characters in it, or zero if that is far more than the least.
	length int
	// isExact says that the fragment is the whole pattern, and of one length.
	isExact bool

	once     sync.Once
	backward *dfa
}

// maxStretch is how many times its least length a reach may have, and still be
// quicker to read forward whole than to rewind.
const maxStretch = 3

func newReach(parts []*syntax.Node, chosen fragment) *reach {
	r := &reach{node: syntax.Concat(parts...), mayBeEmpty: chosen.node.MinLen == 0}
	if r.node.MaxLen/maxStretch <= r.node.MinLen {
		r.length = r.node.MaxLen
	}
	return r
}

// earliestStart returns a boundary, not before floor, at or before the start of
// any match whose fragment ends at end or later. Later ones count so that the
// matcher, which reads no text twice, passes over none of them. It also returns
// the boundary before which it read a last character.
func (r *reach) earliestStart(s *search, m *matcher, in reader, end, floor int) (start, stop int) {
	if start = max(end-r.length, floor); r.length > 0 && isSimpleAround(in.text, Span{start, end}) {
		return start, start
	}
	r.once.Do(func() {
		p := compileProgram(r.node, true)
		p.startsAnywhere = true
		r.backward = m.automaton(p)
	})
	return m.rewind(s, r.backward, in, in.align(end, floor), floor)
}
