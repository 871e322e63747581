package scan

import (
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/rawjson"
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
	openings   sync.Map
	unfiltered []int32 // patterns whose best fragment would raise candidates everywhere
}

func newFilter(patterns []*Pattern, s shape, memory int) *filter {
	f := &filter{reaches: make([]*reach, len(patterns))}
	f.dfa = dfa{successor: f.readByte, width: filterWidth, budget: &budget{limit: memory}}
	tree := newPrefixTree(&f.program)
	for i, p := range patterns {
		if p.isWholeText {
			continue
		}
		var chosen fragment
		if chosen, f.reaches[i] = chooseFragment(p.root, s); chosen.rarity < everywhere {
			f.unfiltered = append(f.unfiltered, int32(i))
		} else {
			tree.insert(chosen.node, int32(i))
		}
	}
	return f
}

// readByte works out the config that follows from on reading a byte or endOfText.
func (f *filter) readByte(w *workspace, from *config, symbol int) {
	o, next := f.opening(w, from.context, symbol), &w.next
	next.context, next.muted = o.context, from.muted
	next.threads = append(next.threads[:0], o.threads...)
	next.patterns = append(next.patterns[:0], o.patterns...)
	w.closure.begin(&f.program, o.holds)
	// An unmarked thread can do all that its marked twin can, so it goes first and stands for both.
	for _, mark := range [...]thread{0, resolving} {
		for _, t := range from.threads {
			if t&resolving == mark {
				f.advanceThread(w, t, symbol)
			}
		}
	}
	slices.Sort(next.threads)
	next.threads = slices.CompactFunc(next.threads, func(a, b thread) bool { return a|resolving == b|resolving })
	slices.Sort(next.patterns)
	next.patterns = slices.DeleteFunc(slices.Compact(next.patterns), from.muted.has)
	if len(next.patterns) > 0 {
		next.flags = accepts
	}
}

// An opening is the part of a transition that does not depend on the threads
// under way: mainly, the fragments that begin with the symbol. It is most of
// the work in a large set, and there are few enough to keep them all.
type opening struct {
	*config
	holds syntax.Look
}

func (f *filter) opening(w *workspace, context uint32, symbol int) *opening {
	key := context*filterWidth + uint32(symbol)
	if known, ok := f.openings.Load(key); ok {
		return known.(*opening)
	}
	behind := trailOf(context)
	holds := behind.mayHoldBefore(symbol)
	w.closure.begin(&f.program, holds)
	f.advanceThread(w, threadAt(f.program.start), symbol)
	w.next.context = behind.after(byte(symbol), f.program.looks).context()
	o := &opening{w.next.clone(), holds}
	f.openings.Store(key, o)
	return o
}

func (f *filter) advanceThread(w *workspace, t thread, symbol int) {
	s := speller{code: f.program.code, next: &w.next, mark: t & resolving}
	switch partial := spellingOf(t); {
	case partial.form == stray:
		if symbol != endOfText && rawjson.ShortEscape(byte(symbol)) != 0 {
			return
		}
	case partial.form != whole:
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
