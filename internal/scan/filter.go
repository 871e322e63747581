package scan

import (
	"slices"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/scan/syntax"
)

const (
	// The filter's symbols are the bytes, and this one.
	endOfText = 256
	// filterWidth is a cache line over a power of two, so that the cells for
	// one byte in different rows do not compete for the same cache sets.
	filterWidth = 256 + 16
)

// A filter finds where the fragments of a set's patterns may end, in any reading of a text.
type filter struct {
	dfa
	program    program
	reaches    []*reach // by pattern
	unfiltered []int32  // patterns without a fragment
}

func newFilter(patterns []*Pattern, maxLength, memory int) *filter {
	f := &filter{reaches: make([]*reach, len(patterns))}
	f.dfa = dfa{successor: f.readByte, width: filterWidth, budget: &budget{limit: memory}}
	tree := newPrefixTree(&f.program)
	for i, p := range patterns {
		var chosen fragment
		if chosen, f.reaches[i] = chooseFragment(p.root, maxLength); chosen.rarity == 0 {
			f.unfiltered = append(f.unfiltered, int32(i))
		} else {
			tree.insert(chosen.node, int32(i))
		}
	}
	return f
}

// readByte works out the config that follows from on reading a byte or endOfText.
func (f *filter) readByte(w *workspace, from *config, symbol int) {
	behind, next := trailOf(from.context), &w.next
	w.closure.begin(&f.program, behind.mayHoldBefore(symbol))
	f.advanceThread(w, threadAt(f.program.start), symbol)
	for _, t := range from.threads {
		f.advanceThread(w, t, symbol)
	}
	slices.Sort(next.threads)
	slices.Sort(next.patterns)
	next.threads = slices.Compact(next.threads)
	next.context = behind.after(byte(symbol), f.program.looks).context()
	if len(next.patterns) > 0 {
		next.flags = accepts
	}
}

func (f *filter) advanceThread(w *workspace, t thread, symbol int) {
	s := speller{code: f.program.code, next: &w.next}
	if partial := spellingOf(t); partial.form != whole {
		if symbol != endOfText {
			s.resume(t.pc(), partial, byte(symbol))
		}
		return
	}
	for pc, in := range w.closure.from(t.pc()) {
		if in.op == opAccept {
			w.next.patterns = append(w.next.patterns, in.other)
		} else if symbol != endOfText {
			s.begin(pc, byte(symbol))
		}
	}
}

// kinds is a set of [syntax.Kind].
type kinds uint8

const (
	atEdge       kinds = 1 << syntax.Edge
	anyCharacter       = (1<<(syntax.Other+1) - 1) &^ atEdge
	beyondASCII  kinds = 1<<syntax.UnicodeWord | 1<<syntax.Other
)

// A trail is what the filter remembers of the bytes behind it, to judge assertions.
type trail struct {
	last    kinds // what the last character is, in one reading or another
	escaped uint8 // the bytes so far of what may be an unfinished escape
}

// The origin's context is zero, and stands for the edge.
func trailOf(context uint32) trail { return trail{kinds(context) ^ atEdge, uint8(context >> 8)} }

func (t trail) context() uint32 { return uint32(t.last^atEdge) | uint32(t.escaped)<<8 }

// mayHoldBefore returns the assertions that hold between t and symbol in some reading.
func (t trail) mayHoldBefore(symbol int) (holds syntax.Look) {
	var ahead kinds
	switch {
	case symbol == endOfText:
		ahead = atEdge
	case symbol == '\\':
		ahead = anyCharacter
	case symbol >= utf8.RuneSelf:
		ahead = beyondASCII
	default:
		ahead = 1 << (^syntax.Look(0)).KindOf(rune(symbol))
	}
	for before := range syntax.Other + 1 {
		for after := range syntax.Other + 1 {
			if t.last>>before&1 != 0 && ahead>>after&1 != 0 {
				holds |= syntax.Between(before, after)
			}
		}
	}
	return holds
}

// after returns the trail that b leaves, keeping no more than looks can tell apart.
func (t trail) after(b byte, looks syntax.Look) trail {
	if b >= utf8.RuneSelf {
		return trail{last: beyondASCII}
	}
	next := trail{last: 1 << looks.KindOf(rune(b))}
	switch {
	case looks&^(syntax.TextStart|syntax.TextEnd) == 0:
	case b == '\\':
		next.escaped = 1
	case t.escaped == 1 && shortEscapes[b] != 0:
		next.last |= 1 << looks.KindOf(rune(shortEscapes[b]))
	case int(t.escaped) == hexEscapeLen-1:
		next.last = anyCharacter
	case t.escaped == 1 && b == 'u', t.escaped > 1 && hexDigit(b) >= 0:
		next.escaped = t.escaped + 1
	}
	return next
}
