package scan

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestLiteral(t *testing.T) {
	texts := []string{"", "a", "a.", ".a", "a.é", "éa.", "a.\n", "A.", "ab", strings.Repeat("a.", 100)}
	for _, literal := range texts {
		set := NewSet([]*Pattern{
			Literal(literal, false, false), Literal(literal, true, false),
			Literal(literal, false, true), Literal(literal, true, true),
		})
		for _, text := range texts {
			matched := set.Match(new(Scratch), nil, text, Plain)
			for i, want := range []bool{
				strings.Contains(text, literal), strings.HasPrefix(text, literal),
				strings.HasSuffix(text, literal), text == literal,
			} {
				if slices.Contains(matched, int32(i)) != want {
					t.Errorf("form %d of %q in %q: want %v", i, literal, text, want)
				}
			}
		}
	}
}

func TestResultsAreAppended(t *testing.T) {
	set, sc := mustSet(t, `ab`, `bc`, `d`, `e`), new(Scratch)
	if got := set.Match(sc, []int32{7}, "d d", Plain); !slices.Equal(got, []int32{7, 2}) {
		t.Errorf("Match = %v", got)
	}
	got, err := set.Spans(sc, []Span{{1, 9}}, "abcde", Plain, []int32{2, 1, 0, 1})
	if want := []Span{{1, 9}, {0, 3}, {3, 4}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("Spans = %v, %v; want %v", got, err, want)
	}
	if got := NewSet(nil).Match(sc, nil, "text", JSON); got != nil {
		t.Errorf("an empty set matched %v", got)
	}
}

func TestLargeCount(t *testing.T) {
	set, run := mustSet(t, `<a{1500}>`), strings.Repeat("a", 1500)
	if got := found(t, set, "<"+run+"a><"+run+"><"+run[1:]+">", Plain); len(got) != 1 || len(got[0]) != 1502 {
		t.Errorf("found %q", got)
	}
}

// A lone match must be found wherever it lies among lanes and blocks.
func TestEveryOffset(t *testing.T) {
	const secret = `AKI\u0041ABCDEFGH01234567`
	set, sc := mustSet(t, commonDetectors...), new(Scratch)
	padding := strings.Repeat(" ", maxBlock+300)
	for at := range len(padding) {
		if nearEdge := (at+40)%(maxBlock/laneCount) < 50; !nearEdge && at < maxBlock {
			continue
		}
		spans, err := set.Spans(sc, nil, padding[:at]+secret+padding[at:], JSON, []int32{4})
		if err != nil || !slices.Equal(spans, []Span{{at, at + len(secret)}}) {
			t.Fatalf("at %d: Spans = %v, %v", at, spans, err)
		}
	}
}

func TestRealisticDetectors(t *testing.T) {
	g, sc := newGenerator(1), new(Scratch)
	for _, count := range []int{12, 200} {
		set := mustSet(t, detectors(count)...)
		for range 2400 / count / 4 {
			text := g.text(set.patterns, 400) + g.nearMiss() + g.personalDatum()
			if err := disagreement(set, sc, text, JSON); err != nil {
				t.Fatalf("%d detectors, text %q: %v", count, text, err)
			}
		}
	}
}

func TestNearMissesRaiseNoCandidate(t *testing.T) {
	set, sc := mustSet(t, commonDetectors...), new(Scratch)
	search := set.newSearch(sc, fill(20_000, newGenerator(1).nearMiss), JSON)
	search.open = len(commonDetectors)
	if search.sweep(set.fine, sc, nil); search.confirmations != 0 {
		t.Errorf("%d candidates", search.confirmations)
	}
}

func TestQuadraticSpansAreRefused(t *testing.T) {
	set, text := mustSet(t, `a.*z|a`), strings.Repeat("a", 20_000)
	if spans, err := set.Spans(new(Scratch), nil, text, Plain, []int32{0}); !errors.Is(err, errTooCostly) || spans != nil {
		t.Errorf("Spans gave %d spans and %v", len(spans), err)
	}
	if got := found(t, set, text+"z", Plain); len(got) != 1 {
		t.Errorf("with an end to match, found %d spans", len(got))
	}
}

func TestTablesStayWithinBudget(t *testing.T) {
	const limit = 64 << 10
	set := newSet(mustSet(t, `a[ab]{14}c`).patterns, limits{
		fine: shape{maxLength: 16}, coarse: shape{maxLength: 8, frugal: true},
		fineMemory: limit, coarseMemory: limit, matcherMemory: limit,
		fineLessons: 1000, matcherLessons: 1000,
	})
	g, sc := newGenerator(1), new(Scratch)
	for range 20 {
		if got := set.Match(sc, nil, g.run("ab", 2000)+"abbbbbbbbbbbbbbc", Plain); len(got) != 1 {
			t.Fatalf("Match = %v", got)
		}
		for _, d := range []*dfa{&set.fine.dfa, &set.coarse().dfa, set.matcher(0).forward} {
			table := d.table()
			if size := cellBytes*len(table.cells) + configOverhead*len(table.states); size > limit {
				t.Fatalf("a table takes %d bytes", size)
			}
		}
	}
}

// Rows in different tables may have the same number and yet be different states.
func TestLaneIsNotJoinedAcrossTables(t *testing.T) {
	set, sc := mustSet(t, `abc`), new(Scratch)
	old, afterX := set.fine.start('x')
	set.fine.budget.clear()
	live, afterA := set.fine.start('a')
	if afterA != afterX {
		t.Fatalf("states %d and %d should have the same number", afterA, afterX)
	}
	search := set.newSearch(sc, "abc ", Plain)
	search.reaches = set.fine.reaches
	w := sweep{filter: set.fine, search: search, table: live, state: afterA}
	if w.joinLane(old, 1, 3, afterX, afterX, nil); len(search.matched) != 1 {
		t.Errorf("matched %v", search.matched)
	}
}

func TestNoAllocationOnceWarm(t *testing.T) {
	g, set, sc := newGenerator(1), mustSet(t, commonDetectors...), new(Scratch)
	text := fill(2000, func() string { return g.nearMiss() + g.personalDatum() + `\n` })
	var matched []int32
	var spans []Span
	scan := func() {
		matched = set.Match(sc, matched[:0], text, JSON)
		spans, _ = set.Spans(sc, spans[:0], text, JSON, personalData)
	}
	for range 5 {
		scan()
	}
	if allocs := testing.AllocsPerRun(10, scan); allocs != 0 || len(spans) == 0 {
		t.Errorf("%v allocations for %d spans", allocs, len(spans))
	}
}

func TestLanesAgreeWithPortable(t *testing.T) {
	g, set := newGenerator(1), mustSet(t, commonDetectors...)
	text := fill(4000, func() string { return g.nearMiss() + g.personalDatum() + string(g.cjk()) })
	set.Match(new(Scratch), nil, text, JSON)
	table := set.fine.table()
	for _, stride := range []int{0, 1, 9, 500} {
		var got, want laneStates
		for block, step := text[:stride*laneCount], 0; step < stride; {
			next := advanceLanes(table, block, step, &got)
			if step = advanceLanesPortable(table, block, step, &want); next != step || got != want {
				t.Fatalf("stride %d: step %d and %v, want %d and %v", stride, next, got, step, want)
			}
			for lane, s := range want {
				got[lane], want[lane] = s.row(), s.row()
			}
		}
	}
}

func FuzzScan(f *testing.F) {
	g := newGenerator(1)
	for range 20 {
		exprs, patterns := g.patterns()
		f.Add(exprs[0], pick(g, exprs), g.text(patterns, 100), g.Uint64())
	}
	f.Fuzz(func(t *testing.T, first, second, text string, seed uint64) {
		var patterns []*Pattern
		for _, expr := range []string{first, second} {
			// The oracle is too slow for large programs.
			if p, err := Parse(expr); err == nil && len(compileProgram(p.root, false).code) < 2000 {
				patterns = append(patterns, p)
			}
		}
		set := newGenerator(seed).set(patterns)
		for _, view := range []View{Plain, JSON} {
			if err := disagreement(set, new(Scratch), text[:min(len(text), 700)], view); err != nil {
				t.Fatal(err)
			}
		}
	})
}
