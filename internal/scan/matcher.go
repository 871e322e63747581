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
	budget   *budget
	forward  *dfa        // finds where the leftmost, most preferred match ends
	backward func() *dfa // from a match's end, finds where it starts
}

func newMatcher(root *syntax.Node, b *budget) *matcher {
	m := &matcher{alphabet: newAlphabet(root), budget: b}
	m.forward = m.automaton(compileProgram(root, false))
	m.backward = sync.OnceValue(func() *dfa { return m.automaton(compileProgram(root, true)) })
	return m
}

// automaton returns one that runs p, a program for the pattern or for part of it.
func (m *matcher) automaton(p *program) *dfa {
	return &dfa{width: len(m.alphabet.samples), budget: m.budget, successor: func(w *workspace, from *config, symbol int) {
		p.readRune(w, from, m.alphabet.samples[symbol])
	}}
}

// readRune works out the config that follows from on reading r.
func (p *program) readRune(w *workspace, from *config, r rune) {
	kind := syntax.Edge
	if r != noRune {
		kind = p.looks.KindOf(r)
	}
	next := &w.next
	next.context = started | uint32(kind)
	switch {
	case from.context&started != 0:
		p.advanceThreads(w, from, r, kind)
	case p.startsAnywhere:
		for pc := range p.code {
			next.threads = append(next.threads, threadAt(int32(pc)))
		}
	default:
		next.context |= seeking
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

// accept takes note of an accepting state, met on reading the character at i.
func (f *finding) accept(s state, i int) { f.found, f.exactStart, f.End = true, s&fromIdle != 0, i }

// find looks for the first match from boundary i on, and gives up once it is
// past lastStart with no match under way. Unless the search wants spans, the
// first sign of a match will do.
func (m *matcher) find(search *search, in reader, i, lastStart int) (f finding) {
	r, _ := in.before(i)
	t, s := m.forward.start(m.alphabet.symbol(r))
	f.Start = i
	stops := unknown
	if !search.wantSpans {
		stops |= accepts
	}
	for {
		i, s = m.skim(t, s, stops, in.text, i, lastStart, &f)
		r, end := in.after(i)
		symbol := m.alphabet.symbol(r)
		if s = t.next(s, symbol); s&unknown != 0 {
			t, s = search.learn(m.forward, t, s, symbol)
		}
		if s&accepts != 0 {
			f.accept(s, i)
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
// reading and leads to a state that has none of the flags in stops and does not end the run.
func (m *matcher) skim(t *table, s, stops state, text string, i, lastStart int, f *finding) (int, state) {
	cells, symbols := t.cells, &m.alphabet.ascii
	for s = s.row(); i < len(text) && text[i] < utf8.RuneSelf && text[i] != '\\'; i++ {
		next := state(atomic.LoadUint32(&cells[symbols[text[i]]:][s]))
		if next&flagBits != 0 {
			switch {
			case next&flagBits == idle && !f.found && i < lastStart:
				f.Start = i + 1
			case next&(stops|idle) == 0:
				f.accept(next, i)
			default:
				return i, s
			}
			next = next.row()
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
	start, _ := m.rewind(search, m.backward(), in, f.End, f.Start)
	return start
}

// rewind runs a backward automaton from boundary i, but not past boundary
// floor. It returns the earliest boundary at which that accepts, or else i,
// and the one before which it read a last character.
func (m *matcher) rewind(search *search, d *dfa, in reader, i, floor int) (earliest, stop int) {
	r, _ := in.after(i)
	t, s := d.start(m.alphabet.symbol(r))
	for earliest = i; ; {
		i, s, earliest = m.skimBack(t, s, in, i, floor, earliest)
		r, previous := in.before(i)
		symbol := m.alphabet.symbol(r)
		if s = t.next(s, symbol); s&unknown != 0 {
			t, s = search.learn(d, t, s, symbol)
		}
		if s&accepts != 0 {
			earliest = i
		}
		if i <= floor || s&idle != 0 {
			return earliest, i
		}
		i = previous
	}
}

// skimBack is skim for rewind, and moves earliest as that does.
func (m *matcher) skimBack(t *table, s state, in reader, i, floor, earliest int) (int, state, int) {
	cells, symbols := t.cells, &m.alphabet.ascii
	for s = s.row(); i > floor && in.standsAlone(i-1); i-- {
		next := state(atomic.LoadUint32(&cells[symbols[in.text[i-1]]:][s]))
		if next&(unknown|idle) != 0 {
			break
		}
		if next&accepts != 0 {
			earliest = i
		}
		s = next.row()
	}
	return i, s, earliest
}
