package scan

import (
	"cmp"
	"errors"
	"slices"
)

// To find where a match ends, a matcher may read past it, and the next search
// reads that text again. Each pattern may do so rereadFactor times over, plus freeRereads bytes.
const (
	rereadFactor = 16
	freeRereads  = 1 << 20
)

var errTooCostly = errors.New("finding every match would take more than linear time")

// progress is how far one pattern has got in one search.
type progress struct {
	round   uint64 // of the search that the rest belongs to
	closed  bool   // no more is wanted of the pattern
	resume  [2]int // in each reading, the boundary before which every match is dealt with
	rereads int
}

// A search confirms a filter's candidates in one text, for Match or for Spans.
type search struct {
	set      *Set
	reaches  []*reach
	text     string
	view     View
	progress []progress
	round    uint64
	open     int // patterns not closed

	matched []int32

	wantSpans bool
	spans     []Span
	err       error
}

func (s *search) finished() bool { return s.open == 0 || s.err != nil }

// candidates takes patterns whose fragments may end at position end.
// Positions may repeat or fall back, but none may be skipped and come later.
func (s *search) candidates(patterns []int32, end int) {
	for _, pattern := range patterns {
		if p := s.openProgress(pattern); p != nil {
			s.confirm(pattern, p, s.reaches[pattern], end)
		}
	}
}

// openProgress returns nil for a pattern that is closed, or that Spans was not asked about.
func (s *search) openProgress(pattern int32) *progress {
	p := &s.progress[pattern]
	if p.round != s.round {
		*p = progress{round: s.round, closed: s.wantSpans}
	}
	if p.closed || s.err != nil {
		return nil
	}
	return p
}

// confirm deals with every match of pattern that starts at or before end.
// Without a reach, it skips no text on the way.
func (s *search) confirm(pattern int32, p *progress, r *reach, end int) {
	m := s.set.matcher(pattern)
	// The resolved reading goes first: its lines are shorter.
	for reading := int(s.view); reading >= 0 && !p.closed; reading-- {
		in, from := reader{s.text, View(reading) == JSON}, p.resume[reading]
		if from > end {
			continue
		}
		if r != nil {
			from = r.earliestStart(in, in.align(end, from), from)
		}
		if s.wantSpans {
			p.resume[reading] = s.collect(m, p, in, from, end)
		} else if f := m.find(in, from, end, true); f.found {
			s.matched = append(s.matched, pattern)
			p.closed = true
			s.open--
		} else {
			p.resume[reading] = f.stop
		}
	}
}

// collect adds the matches that start between from and end, and returns where to resume.
func (s *search) collect(m *matcher, p *progress, in reader, from, end int) int {
	for from <= end && s.err == nil {
		f := m.find(in, from, end, false)
		if !f.found {
			return f.stop
		}
		if p.rereads += f.stop - f.End; (p.rereads-freeRereads)/rereadFactor > len(s.text) {
			s.err = errTooCostly
		}
		if start := m.startOf(in, f); start < f.End {
			s.addSpan(Span{start, f.End})
			from = f.End
		} else {
			_, from = in.after(f.End)
			from = max(from, f.End+1) // past the end of the text, if the empty match was there
		}
	}
	return from
}

func (s *search) addSpan(span Span) {
	if n := len(s.spans); n > 0 && s.spans[n-1].absorb(span) {
		return
	}
	// Many patterns may match the same text. Merged, spans cannot outnumber its bytes.
	if s.spans = append(s.spans, span); len(s.spans) > 2*len(s.text) {
		s.spans = mergeSpans(s.spans)
	}
}

// absorb widens s to include other, if the two overlap.
func (s *Span) absorb(other Span) bool {
	if other.Start >= s.End || s.Start >= other.End {
		return false
	}
	s.Start, s.End = min(s.Start, other.Start), max(s.End, other.End)
	return true
}

func mergeSpans(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	merged := spans[:0]
	for _, span := range spans {
		if n := len(merged); n == 0 || !merged[n-1].absorb(span) {
			merged = append(merged, span)
		}
	}
	return merged
}
