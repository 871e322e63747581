package scan

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/sluice/sluice/internal/scan/syntax"
)

var seeds = flag.Uint64("seeds", 200, "how many seeds the property tests try")

var (
	patternAtoms = strings.Fields(`a b c k n u 0 4 d - @ é 中 😀 ab abc \x20 \n \r \\ " / \. \x{fffd} . . \d \w \s \D \W \S
		[ab] [^a] [a-c0-9] [^"\n] [\w&&[^b]] \p{Han} \pL [\x{10000}-\x{10ffff}] [^\x00-\x{10ffff}]
		\b \b \B ^ $ \A \z \< \> \b{start-half} \b{end-half} (?-u:\b) (?-u:\B) (?-u:\w) (?m:^) (?m:$) (?mR:^) (?mR:$) (?:)`)
	patternRepeats = strings.Fields(`* + ? *? +? ?? {2} {3} {0} {1,3} {0,2}? {2,} {2,9} {0,7} {9}`)
	patternFlags   = strings.Fields(`(?: (?: (?: ( (?i: (?s: (?U: (?R:`)
	textRunes      = []rune("aaabbcckKKnu04d٣-@éÉ中😀  \n\r\t\\\"/._\ufffd")
	textNoise      = strings.Fields(`\ \\ \\\ \u \u00 \u004 \ud83d \ude00 \uD83D\uD83D \x \b \f` +
		" \xff \x80 \xc3 \xe4\xb8 \xf0\x9f\x98 \xf0\x9f \xed\xa0\x80 \xc1\xa1 \xe0\x80 \xf4\x90")
)

type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

func (g generator) expr(depth int) string {
	var b strings.Builder
	for range 1 + g.IntN(5) {
		if depth > 0 && g.IntN(4) == 0 {
			b.WriteString(pick(g, patternFlags) + g.expr(depth-1) + ")")
		} else {
			b.WriteString(pick(g, patternAtoms))
		}
		if g.IntN(3) == 0 {
			b.WriteString(pick(g, patternRepeats))
		}
	}
	if g.IntN(5) == 0 {
		b.WriteString("|" + g.expr(depth-1))
	}
	return b.String()
}

// spell writes r as it is or, at the given odds, as a JSON escape.
func (g generator) spell(b *strings.Builder, r rune, odds int) {
	switch short := strings.IndexRune("\"\\/\n\r\t", r); {
	case g.IntN(odds) != 0:
		b.WriteRune(r)
	case short >= 0 && g.IntN(3) != 0:
		b.WriteString(`\` + `"\/nrt`[short:short+1])
	default:
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(b, pick(g, []string{`\u%04x`, `\u%04X`}), unit)
		}
	}
}

// sample writes something that n matches, or nearly does.
func (g generator) sample(b *strings.Builder, n *syntax.Node, odds int) {
	switch n.Op {
	case syntax.OpClass:
		r := pick(g, textRunes)
		if len(n.Class) > 0 && g.IntN(40) != 0 {
			for tries := 0; tries < 8 && !n.Class.Contains(r); tries++ {
				r = pick(g, textRunes)
			}
			if !n.Class.Contains(r) {
				span := pick(g, n.Class)
				r = span.Lo + g.Int32N(span.Hi-span.Lo+1)
			}
		}
		g.spell(b, r, odds)
	case syntax.OpAlternate:
		g.sample(b, pick(g, n.Subs), odds)
	case syntax.OpRepeat:
		for range n.Min + g.IntN(min(n.Max-n.Min, 8)+2) {
			g.sample(b, n.Subs[0], odds)
		}
	default:
		for _, sub := range n.Subs {
			g.sample(b, sub, odds)
		}
	}
}

func (g generator) text(patterns []*Pattern, length int) string {
	var b strings.Builder
	odds, padding := pick(g, []int{2, 6, 1000}), pick(g, []int{1, 1, length/4 + 1})
	for b.Len() < length {
		switch g.IntN(11) {
		case 3: // plain ASCII, in which confirming takes its short cuts
			b.WriteString(g.run("abc0 -", 7))
			g.sample(&b, pick(g, patterns).root, 1000)
			b.WriteString(g.run("abc0 -", 1))
		case 0:
			g.sample(&b, pick(g, patterns).root, odds)
		case 1:
			b.WriteString(pick(g, textNoise))
		case 2:
			b.WriteString(strings.Repeat(string(pick(g, textRunes)), g.IntN(padding)))
		default:
			g.spell(&b, pick(g, textRunes), odds)
		}
	}
	return b.String()
}

func (g generator) patterns() (exprs []string, patterns []*Pattern) {
	for want := 1 + g.IntN(6); len(exprs) < want; {
		expr := g.expr(2)
		if p, err := Parse(expr); err == nil { // it may be too large
			exprs, patterns = append(exprs, expr), append(patterns, p)
		}
	}
	return exprs, patterns
}

// set returns a set with the usual limits, or with ones so small that tables are forever being replaced.
func (g generator) set(patterns []*Pattern) *Set {
	if g.IntN(2) == 0 {
		return NewSet(patterns)
	}
	memory, lessons := []int{0, 20 << 10, 200 << 10}, []int{0, 30, 1000}
	return newSet(patterns, limits{
		fine:       shape{maxLength: 1 + g.IntN(12), maxWide: g.IntN(12)},
		coarse:     shape{maxLength: 1 + g.IntN(8), maxWide: 8, frugal: true},
		fineMemory: pick(g, memory), coarseMemory: pick(g, memory), matcherMemory: pick(g, memory) / 8,
		fineLessons: pick(g, lessons), matcherLessons: pick(g, lessons),
	})
}

// disagreement describes how the set's answers differ from the oracle's, if they do.
func disagreement(set *Set, sc *Scratch, text string, view View) error {
	var wantMatched, everyOther []int32
	var ofEveryOther []Span
	for i, matches := range oracle(set.patterns, text, view) {
		if len(matches) > 0 {
			wantMatched = append(wantMatched, int32(i))
		}
		if i%2 == 0 {
			everyOther, ofEveryOther = append(everyOther, int32(i)), append(ofEveryOther, matches...)
		}
	}
	matched := set.Match(sc, nil, text, view)
	if slices.Sort(matched); !slices.Equal(matched, wantMatched) {
		return fmt.Errorf("view %d: Match = %v, want %v", view, matched, wantMatched)
	}
	spans, err := set.Spans(sc, nil, text, view, everyOther)
	if want := inOrder(ofEveryOther); err == nil && !slices.Equal(spans, want) {
		return fmt.Errorf("view %d: Spans of %v = %v, want %v", view, everyOther, spans, want)
	}
	if len(text) > 1000 { // only a long text can use up the allowance for rereading
		return nil
	}
	return err
}

func TestAgreesWithOracle(t *testing.T) {
	var sc Scratch
	for seed := range *seeds {
		g := newGenerator(seed)
		exprs, patterns := g.patterns()
		set := g.set(patterns)
		for _, length := range []int{0, 1, 4, 12, 12, 40, 40, 100, 100, 500} {
			text := g.text(patterns, length)
			if err := disagreement(set, &sc, text, View(g.IntN(3)+1)/2); err != nil {
				t.Fatalf("seed %d, patterns %#q, text %q: %v", seed, exprs, text, err)
			}
		}
	}
}

func TestAgreesWithOracleAcrossBlocks(t *testing.T) {
	var sc Scratch
	for seed := range *seeds / 40 {
		g := newGenerator(seed)
		exprs, patterns := g.patterns()
		if err := disagreement(g.set(patterns), &sc, g.text(patterns, 2*maxBlock+100), JSON); err != nil {
			t.Fatalf("seed %d, patterns %#q: %.500v", seed, exprs, err)
		}
	}
}

func TestAgreesWithOracleConcurrently(t *testing.T) {
	for seed := range *seeds / 20 {
		g := newGenerator(seed)
		exprs, patterns := g.patterns()
		set := g.set(patterns)
		var wg sync.WaitGroup
		for range 4 {
			g := newGenerator(g.Uint64())
			wg.Go(func() {
				var sc Scratch
				for range 4 {
					text := g.text(patterns, 300)
					if err := disagreement(set, &sc, text, JSON); err != nil {
						t.Errorf("seed %d, patterns %#q, text %q: %v", seed, exprs, text, err)
					}
				}
			})
		}
		wg.Wait()
	}
}
