package scan

import (
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/scan/syntax"
)

// The context of a matcher's state is the kind of the last character, and these.
// The origin has none: it reads the character before the start, only to learn its kind.
const (
	kindBits = 1<<3 - 1
	started  = 1 << 3
	seeking  = 1 << 4 // a match may yet begin here
)

// late marks a matcher's thread that began while an earlier one was alive.
const late thread = 1

// A matcher finds exactly where one pattern matches.
type matcher struct {
	alphabet *alphabet
	forward  *dfa        // finds where the leftmost, most preferred match ends
	backward func() *dfa // from a match's end, finds where it starts
}

func newMatcher(root *syntax.Node, b *budget) *matcher {
	m := &matcher{alphabet: newAlphabet(root)}
	build := func(backward bool) *dfa {
		p := compileProgram(root, backward)
		return &dfa{width: len(m.alphabet.samples), budget: b, successor: func(w *workspace, from *config, symbol int) {
			p.readRune(w, from, m.alphabet.samples[symbol])
		}}
	}
	m.forward, m.backward = build(false), sync.OnceValue(func() *dfa { return build(true) })
	return m
}

// readRune works out the config that follows from on reading r.
func (p *program) readRune(w *workspace, from *config, r rune) {
	kind := syntax.Edge
	if r != noRune {
		kind = p.looks.KindOf(r)
	}
	next := &w.next
	next.context = started | uint32(kind)
	if from.context&started == 0 {
		next.context |= seeking
	} else {
		p.advanceThreads(w, from, r, kind)
	}
	if len(next.threads) == 0 {
		next.flags |= idle
	}
}

func (p *program) advanceThreads(w *workspace, from *config, r rune, kind syntax.Kind) {
	before, after := syntax.Kind(from.context&kindBits), kind
	if p.backward {
		before, after = after, before
	}
	w.closure.begin(p, syntax.Between(before, after))
	for _, t := range from.threads {
		if !p.advanceThread(w, t, r) {
			return
		}
	}
	if from.context&seeking == 0 {
		return
	}
	fresh := threadAt(p.start)
	if len(from.threads) > 0 {
		fresh |= late
	}
	if p.advanceThread(w, fresh, r) && !p.backward {
		w.next.context |= seeking
	}
}

// advanceThread moves t past r, and reports whether threads of lower priority still count.
// Reading forward, a match rules them out.
func (p *program) advanceThread(w *workspace, t thread, r rune) bool {
	for _, in := range w.closure.from(t.pc()) {
		if in.op == opRead {
			if in.takes(r) {
				w.next.threads = append(w.next.threads, threadAt(in.next)|t&late)
			}
			continue
		}
		w.next.flags |= accepts
		if t&late == 0 {
			w.next.flags |= fromIdle
		}
		if !p.backward {
			return false
		}
	}
	return true
}

// A finding is the outcome of one forward run.
type finding struct {
	found      bool
	exactStart bool // if not, Start is only a boundary at or before the match
	Span
	stop int // where reading stopped; with nothing found, no match starts before it
}

// find looks for the first match from boundary i on, and gives up once it is
// past lastStart with no match under way. Unless the search wants spans, the
// first sign of a match will do.
func (m *matcher) find(search *search, in reader, i, lastStart int) (f finding) {
	r, _ := in.before(i)
	t, s := m.forward.start(m.alphabet.symbol(r))
	f.Start = i
	for {
		i, s = m.skim(t, s, in.text, i)
		r, end := in.after(i)
		symbol := m.alphabet.symbol(r)
		if s = t.next(s, symbol); s&unknown != 0 {
			t, s = search.learn(m.forward, t, s, symbol)
		}
		if s&accepts != 0 {
			f.found, f.exactStart, f.End = true, s&fromIdle != 0, i
		}
		switch i = end; {
		case r == noRune:
			f.stop = i + 1
			return f
		case f.found && !search.wantSpans, s&idle != 0 && (f.found || i > lastStart):
			f.stop = i
			return f
		case s&idle != 0:
			f.Start = i
		}
	}
}

// skim runs from position i for as long as each byte is a character in every
// reading and leads to a known state without flags.
func (m *matcher) skim(t *table, s state, text string, i int) (int, state) {
	cells, symbols := t.cells, &m.alphabet.ascii
	for s = s.row(); i < len(text) && text[i] < utf8.RuneSelf && text[i] != '\\'; i++ {
		next := state(atomic.LoadUint32(&cells[s+state(symbols[text[i]])]))
		if next&flagBits != 0 {
			break
		}
		s = next
	}
	return i, s
}

// startOf returns where the match that f found starts.
func (m *matcher) startOf(search *search, in reader, f finding) int {
	if f.exactStart {
		return f.Start
	}
	d := m.backward()
	r, _ := in.after(f.End)
	t, s := d.start(m.alphabet.symbol(r))
	start := f.End
	for i := f.End; ; {
		r, previous := in.before(i)
		symbol := m.alphabet.symbol(r)
		if s = t.next(s, symbol); s&unknown != 0 {
			t, s = search.learn(d, t, s, symbol)
		}
		if s&accepts != 0 {
			start = i
		}
		if i == f.Start || s&idle != 0 {
			return start
		}
		i = previous
	}
}
