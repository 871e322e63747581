package scan

import (
	"errors"
	"slices"
	"strings"
)

// To find where a match ends, a matcher may read past it, and the next search
// reads that text again. Each pattern may do so rereadFactor times over, plus freeRereads bytes.
const (
	rereadFactor = 16
	freeRereads  = 1 << 20
)

// A text may have spansPerByte spans for each byte, plus freeSpans. One pattern alone cannot have more.
const (
	spansPerByte = 2
	freeSpans    = 1 << 14
)

var (
	errTooCostly    = errors.New("finding every match would take more than linear time")
	errTooManySpans = errors.New("the patterns have more than two matches for each byte of the text")
)

// progress is how far one pattern has got in one search.
type progress struct {
	round   uint64 // of the search that the rest belongs to
	closed  bool   // no more is wanted of the pattern
	resume  [2]int // in each reading, the boundary before which every match is dealt with
	rereads int
	ignored int // candidates since it was closed
}

// A search confirms a filter's candidates in one text, for Match or for Spans.
type search struct {
	set      *Set
	reaches  []*reach
	text     string
	view     View
	progress []progress
	round    uint64
	open     int // patterns not closed, of those that need a sweep
	unwanted muteList

	confirmations int // of candidates, right or wrong
	lessons       int // transitions worked out by matchers

	matched []int32

	wantSpans bool
	spans     []Span
	maxSpans  int
	err       error
}

// release lets go of the text, the set and the caller's slices.
func (s *search) release() { *s = search{} }

func (s *search) finished() bool { return s.open == 0 || s.err != nil }

// candidates takes patterns whose fragments may end at position end.
// Positions may repeat or fall back, but none may be skipped and come later.
func (s *search) candidates(patterns []int32, end int) {
	for _, pattern := range patterns {
		if p := s.progressOf(pattern); !p.closed {
			s.confirm(pattern, p, s.reaches[pattern], end)
		} else if p.ignored++; p.ignored == muteAfter {
			s.unwanted.add(pattern)
		}
	}
}

// progressOf starts a pattern off as closed if Spans was not asked about it.
func (s *search) progressOf(pattern int32) *progress {
	p := &s.progress[pattern]
	if p.round != s.round {
		*p = progress{round: s.round, closed: s.wantSpans}
	}
	return p
}

// confirm deals with every match of pattern that the candidate at end may be part of.
// Without a reach, it skips no text on the way.
func (s *search) confirm(pattern int32, p *progress, r *reach, end int) {
	inStep := s.view == Plain || p.resume[Plain] == p.resume[JSON]
	if inStep && r != nil && r.isExact && s.takeAsRaised(pattern, p, Span{end - r.length, end}) {
		return
	}
	// The resolved reading goes first: its lines are shorter.
	if s.view == JSON {
		read := s.confirmIn(JSON, pattern, p, r, end)
		if p.closed || inStep && s.readsAlike(read) {
			p.resume[Plain] = p.resume[JSON]
			return
		}
	}
	s.confirmIn(Plain, pattern, p, r, end)
}

// takeAsRaised takes the candidate of an exact reach for a match, if the text there leaves no doubt.
func (s *search) takeAsRaised(pattern int32, p *progress, match Span) bool {
	if match.Start < p.resume[Plain] || !isSimpleAround(s.text, match) {
		return false
	}
	p.resume = [2]int{match.End, match.End}
	if s.wantSpans {
		s.addSpan(match)
	} else {
		s.addMatched(pattern, p)
	}
	return true
}

// readsAlike reports whether a stretch of the resolved reading, and the character before it, hold no escape.
func (s *search) readsAlike(read Span) bool {
	if read.Start == read.End {
		return true
	}
	_, start := reader{s.text, true}.before(read.Start)
	return strings.IndexByte(s.text[start:min(read.End, len(s.text))], '\\') < 0
}

// confirmIn is confirm for one reading, and returns the stretch that it read.
func (s *search) confirmIn(reading View, pattern int32, p *progress, r *reach, end int) Span {
	in, from, lastStart := reader{s.text, reading == JSON}, p.resume[reading], end
	if r != nil && !r.mayBeEmpty {
		lastStart--
	}
	if from > lastStart || s.err != nil {
		return Span{}
	}
	read, m := Span{from, from}, s.set.matcher(pattern)
	if s.confirmations++; r != nil {
		from, read.Start = r.earliestStart(s, m, in, end, from)
	}
	for from <= lastStart && !p.closed && s.err == nil {
		f := m.find(s, in, from, lastStart)
		read.End = max(read.End, f.stop)
		switch {
		case !f.found:
			from = f.stop
		case s.wantSpans:
			from = s.collect(p, in, Span{m.startOf(s, in, f), f.End}, f.stop)
		default:
			s.addMatched(pattern, p)
		}
	}
	p.resume[reading] = from
	return Span{read.Start, max(read.End, end+1)}
}

// learn works out a matcher's transition. After too many for one text, it stops storing them.
func (s *search) learn(d *dfa, t *table, from state, symbol int) (*table, state) {
	if s.lessons++; s.lessons > s.set.matcherLessons && !t.detached {
		t, from = d.detach(t, from)
	}
	return d.learn(t, from, symbol)
}

// collect takes a match that was found by reading up to stop, and returns where to look for the next.
func (s *search) collect(p *progress, in reader, match Span, stop int) int {
	if p.rereads += stop - match.End; (p.rereads-freeRereads)/rereadFactor > len(s.text) {
		s.err = errTooCostly
	}
	if match.Start < match.End {
		s.addSpan(match)
		return match.End
	}
	_, next := in.after(match.End)
	return max(next, match.End+1) // past the end of the text, if the empty match was there
}

func (s *search) addMatched(pattern int32, p *progress) {
	s.matched, p.closed = append(s.matched, pattern), true
	s.open--
}

func (s *search) addSpan(span Span) {
	if len(s.spans) == s.maxSpans {
		s.err = errTooManySpans
		return
	}
	s.spans = append(s.spans, span)
}

// sortSpans orders spans by start and then end, and drops repeats.
func sortSpans(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int {
		if a.Start != b.Start {
			return a.Start - b.Start
		}
		return a.End - b.End
	})
	return slices.Compact(spans)
}
