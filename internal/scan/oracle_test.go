package scan

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/scan/syntax"
)

// A decoded text is a reading written out: its characters, and where each starts and the last ends.
type decoded struct {
	runes   []rune
	offsets []int
}

var (
	jsonEscape = regexp.MustCompile(`^(?:\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\\["\\/bfnrt])`)
	unescaper  = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\/`, "/", `\b`, "\b", `\f`, "\f", `\n`, "\n", `\r`, "\r", `\t`, "\t")
)

func decode(text string, unescape bool) (d decoded) {
	for i := 0; i < len(text); {
		r, width := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && width == 1 {
			width = invalidWidth(text[i:])
		} else if r == '\\' && unescape {
			if escape := jsonEscape.FindString(text[i:min(i+12, len(text))]); escape != "" {
				r, width = escapedRune(escape), len(escape)
			}
		}
		d.runes, d.offsets = append(d.runes, r), append(d.offsets, i)
		i += width
	}
	d.offsets = append(d.offsets, len(text))
	return d
}

// invalidWidth returns the longest start of s that more bytes could make a character of, or 1.
func invalidWidth(s string) int {
	for width := min(3, len(s)); width > 1; width-- {
		for _, rest := range []string{"\x80", "\x80\x80"} {
			if _, n := utf8.DecodeRuneInString(s[:width] + rest); n > width {
				return width
			}
		}
	}
	return 1
}

func escapedRune(escape string) rune {
	if len(escape) == 2 {
		return rune(unescaper.Replace(escape)[0])
	}
	var units []uint16
	for _, digits := range strings.Split(escape, `\u`)[1:] {
		unit, _ := strconv.ParseUint(digits, 16, 16)
		units = append(units, uint16(unit))
	}
	return utf16.Decode(units)[0]
}

// An attempt matches the rest of a pattern from a character's index, and returns where that ends or -1.
type attempt func(i int) int

// A backtracker tries a pattern's choices in order of preference, none twice at one place.
type backtracker struct {
	runes []rune
	round int
}

func (b *backtracker) build(n *syntax.Node, rest attempt) attempt {
	switch n.Op {
	case syntax.OpClass:
		return func(i int) int {
			if i < len(b.runes) && n.Class.Contains(b.runes[i]) {
				return rest(i + 1)
			}
			return -1
		}
	case syntax.OpLook:
		return func(i int) int {
			if syntax.Between(b.kind(i-1), b.kind(i))&n.Look != 0 {
				return rest(i)
			}
			return -1
		}
	case syntax.OpAlternate:
		return b.either(b.build(n.Subs[0], rest), b.build(syntax.Alternate(n.Subs[1:]...), rest), false)
	case syntax.OpRepeat:
		return b.buildRepeat(n, n.Min, n.Max, rest)
	}
	for _, sub := range slices.Backward(n.Subs) {
		rest = b.build(sub, rest)
	}
	return rest
}

func (b *backtracker) buildRepeat(n *syntax.Node, least, most int, rest attempt) attempt {
	sub := n.Subs[0]
	switch {
	case most == 0:
		return rest
	case most != syntax.Unbounded && least == 0:
		return b.either(b.build(sub, b.buildRepeat(n, 0, most-1, rest)), rest, n.Lazy)
	case most != syntax.Unbounded:
		return b.build(sub, b.buildRepeat(n, least-1, most-1, rest))
	case least > 1:
		return b.build(sub, b.buildRepeat(n, least-1, most, rest))
	}
	var loop attempt
	body := b.build(sub, func(i int) int { return loop(i) })
	loop = b.either(body, rest, n.Lazy)
	if least == 1 {
		return body
	}
	if sub.MinLen == 0 {
		return b.either(body, rest, n.Lazy)
	}
	return loop
}

func (b *backtracker) either(first, second attempt, swap bool) attempt {
	if swap {
		first, second = second, first
	}
	tried := make([]int, len(b.runes)+1)
	return func(i int) int {
		if tried[i] == b.round {
			return -1
		}
		tried[i] = b.round
		if end := first(i); end >= 0 {
			return end
		}
		return second(i)
	}
}

func (b *backtracker) kind(i int) syntax.Kind {
	if i < 0 || i == len(b.runes) {
		return syntax.Edge
	}
	return syntax.AllLooks.KindOf(b.runes[i])
}

// allMatches returns the successive matches of p, empty ones included.
func (d decoded) allMatches(p *Pattern) (matches []Span) {
	b := &backtracker{runes: d.runes, round: 1}
	match := b.build(p.root, func(i int) int { return i })
	for i := 0; i <= len(d.runes); {
		end := match(i)
		if end >= 0 {
			matches = append(matches, Span{d.offsets[i], d.offsets[end]})
			b.round++
		}
		i = max(i+1, end)
	}
	return matches
}

// oracle returns the matches of each pattern in every reading of the view.
func oracle(patterns []*Pattern, text string, view View) [][]Span {
	readings := []decoded{decode(text, false)}
	if view == JSON {
		readings = append(readings, decode(text, true))
	}
	matches := make([][]Span, len(patterns))
	for i, p := range patterns {
		for _, d := range readings {
			matches[i] = append(matches[i], d.allMatches(p)...)
		}
	}
	return matches
}

// inOrder returns the matches that are not empty, once each, by start and then end.
func inOrder(matches []Span) []Span {
	distinct := map[Span]bool{}
	for _, m := range matches {
		if m.Start < m.End {
			distinct[m] = true
		}
	}
	return slices.SortedFunc(maps.Keys(distinct), func(a, b Span) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
}
