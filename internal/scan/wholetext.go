package scan

import "github.com/sluice/sluice/internal/rawjson"

// wholeTexts looks up the patterns that match one whole text. A filter would
// need a state for each character of each, and a set may have thousands.
type wholeTexts struct {
	patterns map[string][]int32
	count    int
	longest  int
}

func newWholeTexts(patterns []*Pattern) wholeTexts {
	w := wholeTexts{patterns: map[string][]int32{}}
	for i, p := range patterns {
		if p.isWholeText {
			w.patterns[p.text] = append(w.patterns[p.text], int32(i))
			w.count, w.longest = w.count+1, max(w.longest, len(p.text))
		}
	}
	return w
}

// lookUp gives s the patterns that equal a reading of its text.
func (w *wholeTexts) lookUp(s *search, arena *rawjson.Arena) {
	// No byte takes more than one hex escape to spell.
	if w.count == 0 || len(s.text) > w.longest*rawjson.HexEscapeLen {
		return
	}
	s.matchWhole(w.patterns[s.text])
	if s.view == JSON {
		if resolved := arena.Unescape(s.text); resolved != s.text {
			s.matchWhole(w.patterns[resolved])
		}
		arena.Reset()
	}
}

func (s *search) matchWhole(patterns []int32) {
	for _, pattern := range patterns {
		if !s.wantSpans {
			s.matched = append(s.matched, pattern)
		} else if !s.progressOf(pattern).closed && s.text != "" {
			s.addSpan(Span{0, len(s.text)})
		}
	}
}
