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

func TestWholeTextsAgreeWithOracle(t *testing.T) {
	g, sc := newGenerator(1), new(Scratch)
	patterns := mustSet(t, `^a`).patterns
	for _, literal := range []string{"", "a", "a", "a\n", `a\n`, `\`, "é😀", "\ufffd", "a\xff", `\u0061`} {
		patterns = append(patterns, Literal(literal, true, true))
	}
	for _, set := range []*Set{NewSet(patterns), NewSet(patterns[1:7])} {
		for i := range 1000 {
			var text strings.Builder
			g.sample(&text, pick(g, patterns).root, 2)
			if g.IntN(4) == 0 {
				text.WriteString(pick(g, textNoise))
			}
			if err := disagreement(set, sc, text.String(), View(i%2)); err != nil {
				t.Fatalf("text %q: %v", text.String(), err)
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
	if want := []Span{{1, 9}, {0, 2}, {1, 3}, {3, 4}}; err != nil || !slices.Equal(got, want) {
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
	g := newGenerator(1)
	set, sc := mustSet(t, append(detectors(12), `pin="[^"\s]{8,}"`)...), new(Scratch)
	// Read half as sent and half resolved, the quoted value would be long enough.
	search := set.newSearch(sc, fill(20_000, func() string { return g.nearMiss() + `pin=\"1234567\" ` }), JSON)
	search.open = len(set.patterns)
	if search.sweep(set.fine, sc, nil); search.confirmations != 0 {
		t.Errorf("%d candidates", search.confirmations)
	}
}

func TestStrayBackslashAfterAnEscape(t *testing.T) {
	set := mustSet(t, `"a\\.+"`, `"b\\`)
	for _, text := range []string{`\"a\x\"`, `\"a\u12\"`, `\"a\\n\"`, `\"a\n\"`, `\u0022\u0062\`} {
		if err := disagreement(set, new(Scratch), text, JSON); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

// Every character before the match is one that the pattern can read somewhere.
func TestMatcherBeginsNearTheCandidate(t *testing.T) {
	const before, match = 1000, `key = "12345678"`
	set, text := mustSet(t, `key\s*=\s*"[^"\s]{8,}"`), strings.Repeat("a ", before/2)+match
	search := set.newSearch(new(Scratch), text, Plain)
	start, stop := set.fine.reaches[0].earliestStart(search, set.matcher(0), reader{text: text}, len(text), 0)
	if start != before || stop != before {
		t.Errorf("read back to %d, to begin at %d", stop, start)
	}
}

func TestUnwantedPatternsAreMuted(t *testing.T) {
	set, sc := mustSet(t, `secret`, `\d\d-\d\d`), new(Scratch)
	text := strings.Repeat("12-34 ", maxBlock) + "secret"
	check := func(call string, found, want int) {
		if ignored := sc.progress[1].ignored; found != want || ignored > maxBlock/len("12-34 ")+1 {
			t.Errorf("%s found %d, and ignored %d candidates", call, found, ignored)
		}
	}
	check("Match", len(set.Match(sc, nil, text, JSON)), 2)
	spans, _ := set.Spans(sc, nil, text, JSON, []int32{0})
	check("Spans of the other", len(spans), 1)
	spans, _ = set.Spans(sc, nil, text, JSON, []int32{1})
	check("Spans of the muted", len(spans), maxBlock)
}

func TestSpanInsideAnotherIsKept(t *testing.T) {
	got, err := mustSet(t, `an.*w`, `ana`, `a\w\w`).Spans(new(Scratch), nil, `{"ana":"pw"}`, JSON, []int32{0, 1, 2})
	if want := []Span{{2, 5}, {2, 10}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("Spans = %v, %v; want %v", got, err, want)
	}
}

func TestTooManySpansAreRefused(t *testing.T) {
	set, text := mustSet(t, `a`, `aa`, `\w`), strings.Repeat("a", 3*freeSpans)
	if spans, err := set.Spans(new(Scratch), nil, text, Plain, []int32{0, 1, 2}); !errors.Is(err, errTooManySpans) || spans != nil {
		t.Errorf("Spans gave %d spans and %v", len(spans), err)
	}
	if spans, err := set.Spans(new(Scratch), nil, text, Plain, []int32{0, 2}); err != nil || len(spans) != len(text) {
		t.Errorf("at two for each byte, Spans gave %d spans and %v", len(spans), err)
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
	text := fill(maxBlock, func() string { return g.nearMiss() + g.personalDatum() + string(g.cjk()) })
	set.Match(new(Scratch), nil, text, JSON)
	table := set.fine.table()
	for _, stride := range []int{0, 1, 9, 500, maxStride} {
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
