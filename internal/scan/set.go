package scan

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/rawjson"
)

// View says how a text is read.
type View uint8

const (
	// Plain reads the text as sent.
	Plain View = iota
	// JSON also reads it with its JSON escapes resolved, whether or not it is
	// valid JSON. A match in either reading counts.
	JSON
)

// Span is a stretch of the text as sent, in byte offsets, without End.
type Span struct{ Start, End int }

// Scratch is working memory for one goroutine. The zero value is ready, and
// serves any Set. It keeps no reference to a text and does not grow with one.
type Scratch struct {
	search   search
	progress []progress
	round    uint64
	hits     [laneCount][]hit
	resolved rawjson.Arena
}

// limits are a set's allowances.
type limits struct {
	fine, coarse                            shape
	fineMemory, coarseMemory, matcherMemory int // bytes of tables
	fineLessons, matcherLessons             int // new transitions that one text may store
}

// Set is a list of patterns that are looked for together. It is safe for concurrent use.
type Set struct {
	patterns   []*Pattern
	wholeTexts wholeTexts
	// The fine filter has long fragments, so near-misses raise no candidate.
	// The coarse one has few states, for texts that call for too many of the fine one's.
	fine           *filter
	coarse         func() *filter
	credit         credit
	matchers       []atomic.Pointer[matcher]
	matcherBudget  budget
	matcherLessons int
}

// NewSet returns the set of patterns, which are known from then on by their indexes.
func NewSet(patterns []*Pattern) *Set {
	return newSet(patterns, limits{
		fine:           shape{maxLength: 64, maxWide: max(2400/(len(patterns)+1), 12)},
		coarse:         shape{maxLength: 8, maxWide: 8, frugal: true},
		fineMemory:     24 << 20,
		coarseMemory:   12 << 20,
		matcherMemory:  8 << 20,
		fineLessons:    4096,
		matcherLessons: 8192,
	})
}

func newSet(patterns []*Pattern, l limits) *Set {
	patterns = slices.Clone(patterns)
	return &Set{
		patterns:       patterns,
		wholeTexts:     newWholeTexts(patterns),
		fine:           newFilter(patterns, l.fine, l.fineMemory),
		coarse:         sync.OnceValue(func() *filter { return newFilter(patterns, l.coarse, l.coarseMemory) }),
		credit:         credit{perText: l.fineLessons},
		matchers:       make([]atomic.Pointer[matcher], len(patterns)),
		matcherBudget:  budget{limit: l.matcherMemory},
		matcherLessons: l.matcherLessons,
	}
}

// Match appends to dst the index of each pattern that matches text, once, in no set order.
func (s *Set) Match(sc *Scratch, dst []int32, text string, view View) []int32 {
	search := s.newSearch(sc, text, view)
	defer search.release()
	search.matched, search.open = dst, len(s.patterns)-s.wholeTexts.count
	s.scan(sc, search)
	return search.matched
}

// Spans appends to dst the non-empty matches of the given patterns, ordered by
// start and then end, without repeats. In each reading, a pattern's matches are
// the successive leftmost ones that do not overlap, with earlier branches
// preferred. Those of different patterns or readings may overlap.
//
// It returns dst and an error if that would take quadratic time, as `a.*z|a`
// does on a long run of a, or if the matches of all patterns in all readings
// number over 16,384 plus two for each byte of text.
func (s *Set) Spans(sc *Scratch, dst []Span, text string, view View, patterns []int32) ([]Span, error) {
	search := s.newSearch(sc, text, view)
	defer search.release()
	search.wantSpans, search.spans, search.open = true, dst, len(patterns)
	search.maxSpans = len(dst) + freeSpans + spansPerByte*len(text)
	for _, pattern := range patterns {
		search.progress[pattern] = progress{round: search.round}
	}
	s.scan(sc, search)
	if search.err != nil {
		return dst, search.err
	}
	return search.spans[:len(dst)+len(sortSpans(search.spans[len(dst):]))], nil
}

func (s *Set) newSearch(sc *Scratch, text string, view View) *search {
	if len(sc.progress) < len(s.patterns) {
		sc.progress = make([]progress, len(s.patterns))
	}
	sc.round++
	sc.search = search{set: s, text: text, view: view, progress: sc.progress[:len(s.patterns)], round: sc.round}
	return &sc.search
}

// scan looks the text up, and then runs the fine filter, or failing that the coarse one.
func (s *Set) scan(sc *Scratch, search *search) {
	s.wholeTexts.lookUp(search, &sc.resolved)
	if search.finished() || search.sweep(s.fine, sc, &s.credit) {
		return
	}
	search.confirmations = 0
	search.sweep(s.coarse(), sc, nil)
	s.credit.earn(search.confirmations, len(search.text))
}

// sweep runs one filter over the text. Patterns keep the progress that they made under another.
func (s *search) sweep(f *filter, sc *Scratch, c *credit) bool {
	s.reaches = f.reaches
	for _, pattern := range f.unfiltered {
		if p := s.progressOf(pattern); !p.closed {
			s.confirm(pattern, p, nil, len(s.text))
		}
	}
	w := sweep{filter: f, search: s, credit: c, hits: &sc.hits}
	return w.run()
}

// matcher returns the exact matcher of a pattern, which is built when first needed.
func (s *Set) matcher(pattern int32) *matcher {
	slot := &s.matchers[pattern]
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, newMatcher(s.patterns[pattern].root, &s.matcherBudget))
	}
	return slot.Load()
}
