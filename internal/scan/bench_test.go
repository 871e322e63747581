package scan

import (
	"fmt"
	"strings"
	"testing"
)

const (
	callSize = 600
	chatSize = 200 << 10
	hugeSize = 3 << 20
)

// bodies returns different requests of one size, some 8 MiB in all.
func bodies(size int, piece func() string) []string {
	texts := make([]string, 1+8<<20/size)
	for i := range texts {
		texts[i] = fill(size, piece)
	}
	return texts
}

// measure times scan, which reports whether its answer was right, once it has seen each text.
func measure(b *testing.B, texts []string, scan func(text string) bool) {
	b.Helper()
	for _, text := range texts {
		scan(text)
	}
	b.SetBytes(int64(len(texts[0])))
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if !scan(texts[i%len(texts)]) {
			b.Fatalf("wrong answer for text %d", i%len(texts))
		}
	}
}

// measureClean times texts that nothing in set matches.
func measureClean(b *testing.B, set *Set, texts []string) {
	b.Helper()
	var sc Scratch
	measure(b, texts, func(text string) bool { return len(set.Match(&sc, nil, text, JSON)) == 0 })
}

// prose returns a source of lines, each closed so that no match spans two.
func prose(b *testing.B, g generator) func() string {
	lines := proseLines(b)
	return func() string { return pick(g, lines) + ";" }
}

func BenchmarkMatch(b *testing.B) {
	g := newGenerator(1)
	line := prose(b, g)
	for _, kind := range []struct {
		name  string
		size  int
		piece func() string
	}{
		{"call", callSize, line},
		{"prose", chatSize, line},
		{"huge", hugeSize, line},
		{"near-misses", chatSize, g.nearMiss},
		{"cjk", chatSize, func() string { return string(g.cjk()) }},
		{"escaped-cjk", chatSize, func() string { return fmt.Sprintf(`\u%04x`, g.cjk()) }},
		{"base64", chatSize, g.base64},
	} {
		for _, count := range []int{12, 200} {
			b.Run(fmt.Sprintf("%s/%d", kind.name, count), func(b *testing.B) {
				measureClean(b, mustSet(b, detectors(count)...), bodies(kind.size, kind.piece))
			})
		}
	}
}

func BenchmarkMatchParallel(b *testing.B) {
	set, texts := mustSet(b, commonDetectors...), bodies(chatSize, prose(b, newGenerator(1)))
	b.SetBytes(chatSize)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		var sc Scratch
		for i := 0; pb.Next(); i++ {
			if matched := set.Match(&sc, nil, texts[i%len(texts)], JSON); len(matched) > 0 {
				b.Errorf("matched %v", matched)
			}
		}
	})
}

// BenchmarkRedact has personal data on every line, which is about every 55 bytes.
func BenchmarkRedact(b *testing.B) {
	g := newGenerator(1)
	line, set := prose(b, g), mustSet(b, commonDetectors...)
	var sc Scratch
	var matched []int32
	var spans []Span
	measure(b, bodies(chatSize, func() string { return line() + " " + g.personalDatum() + ", " }), func(text string) bool {
		var err error
		matched = set.Match(&sc, matched[:0], text, JSON)
		spans, err = set.Spans(&sc, spans[:0], text, JSON, personalData)
		return err == nil && len(matched) == len(personalData) && len(spans) > len(text)/100
	})
}

// BenchmarkHostile has texts made to reach ever new states, or to raise a candidate at every turn.
func BenchmarkHostile(b *testing.B) {
	g := newGenerator(1)
	overlapping := func() string {
		return pick(g, []string{"AKIA", "sk-", "ghp_", "eyJ", "1 ", "1-", "2", "A", "b"})
	}
	b.Run("common detectors", func(b *testing.B) {
		measureClean(b, mustSet(b, commonDetectors...), bodies(chatSize, func() string {
			return "ghp_" + g.run("AKIAeyJghp", 20) + "!" + g.run("12345 ", 12) + "x AKIA" + g.run("AKI", 14) + "."
		}))
	})
	b.Run("filter states", func(b *testing.B) {
		set := mustSet(b, `AKIA[\w -]{30}!`, `sk-[\w -]{40}!`, `ghp_[\w -]{36}!`, `\b(?:\d[ \-]?){13,16}!`)
		measureClean(b, set, bodies(hugeSize, overlapping)[:1])
	})
	b.Run("matcher states", func(b *testing.B) {
		set := mustSet(b, `AKIA.*A[\w -]{30}!.*;`)
		measureClean(b, set, bodies(chatSize, func() string { return overlapping() + g.run("AAAbbbbbbb!", 1) })[:1])
	})
	b.Run("candidates", func(b *testing.B) {
		measureClean(b, mustSet(b, commonDetectors...), bodies(chatSize, func() string { return "PRIVATE KEY-----" }))
	})
	b.Run("backslashes", func(b *testing.B) {
		measureClean(b, mustSet(b, `\\\\.*!`), bodies(chatSize, func() string { return strings.Repeat(`\`, 999) }))
	})
	b.Run("prose afterwards", func(b *testing.B) {
		set := mustSet(b, commonDetectors...)
		for _, text := range bodies(callSize, overlapping) {
			set.Match(new(Scratch), nil, text, JSON)
		}
		measureClean(b, set, bodies(chatSize, prose(b, g)))
	})
}

// BenchmarkLiterals looks for a host name among many.
func BenchmarkLiterals(b *testing.B) {
	for _, count := range []int{10, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			g, hosts, patterns := newGenerator(1), make([]string, count), make([]*Pattern, count)
			for i := range hosts {
				hosts[i] = "api." + g.run(lowerCase, 8) + ".example"
				patterns[i] = Literal(hosts[i], true, true)
			}
			set, sc, matched := NewSet(patterns), new(Scratch), []int32(nil)
			measure(b, hosts, func(host string) bool {
				matched = set.Match(sc, matched[:0], host, Plain)
				return len(matched) == 1
			})
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{200, 2000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			exprs := detectors(count)
			for b.Loop() {
				mustSet(b, exprs...)
			}
		})
	}
}
