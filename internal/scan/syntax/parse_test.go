package syntax

import (
	"strings"
	"testing"
	"unicode"
)

// refusals maps part of a message to patterns that must give it.
var refusals = map[string][]string{
	"look-ahead":            {`a(?=b)`, `(?!a)`, `(?<=a)`, `(?<!a)`},
	"back-references":       {`(a)\1`, `\0`, `[\101]`},
	"is not supported here": {`\Qa\E`, `\Z`, `\e`, `\é`, `[\b]`, `[\<]`, `[a-\d]`},
	"ends in a backslash":   {`a\`},
	"group is not closed":   {`(a`, `(?i`, `(?`},
	"no group to close":     {`a)`},
	"class is not closed":   {`[a`, `[]`, `[^]`, `[a-`, `[[a]`, `[a&&`},
	"runs backwards":        {`[b-a]`},
	"start at a class":      {`[\w-.]`},
	"nothing before it":     {`*`, `a|+`, `(?i)?`, `{2}`},
	"counted repeat":        {`a{`, `a{,2}`, `a{x}`, `a{1,2`, `a{1, }`},
	"counts backwards":      {`a{2,1}`},
	"flag is missing":       {`(?)`, `(?i-)`, `(?-:a)`},
	"is repeated":           {`(?ii)`, `(?i-i)`, `(?-i-m)`},
	"not one of the flags":  {`(?g)`, `(?P=a)`, `(?#a)`, `(?>a)`},
	"valid group name":      {`(?<>a)`, `(?<1>a)`, `(?P<a-b>c)`},
	"name is not closed":    {`(?<a`},
	"two groups":            {`(?<a>b)(?P<a>c)`},
	"hex digits":            {`\x4`, `\xg0`, `\x{}`, `\x{+1}`, `\x{110000}`, `\ud800`, `\u{41`},
	"start-half":            {`\b{middle}`, `\b{start`},
	"name in braces":        {`\p`, `\p{L`},
	"or not supported":      {`\p{Nope}`, `\p{^L}`, `\p{Cs}`, `\p{IsC}`, `\p{Emoji}`, `\p{Latn}`, `\p{scx=Han}`, `\p{age=6.0}`},
	"invalid UTF-8":         {`(?-u).`, `(?-u)\xff`, `(?-u)[^a]`, `(?-u)\W`, `(?-u)[[:^alpha:]]`},
	"only ASCII":            {`(?-u)[é]`},
	"needs Unicode":         {`(?-u)\pL`},
	"not valid UTF-8":       {"\xff"},
	"levels deep":           {strings.Repeat("(", 1e6), strings.Repeat("[", 1e6), "a" + strings.Repeat("*", 1e3)},
	"written out":           {`a{250001}`, `((a{100}){100}){100}`, `a{99999999999999999999}`, `(a()()()){100000}`},
	"character ranges":      {strings.Repeat(`\w`, 2000)},
}

func TestRefusals(t *testing.T) {
	for want, exprs := range refusals {
		for _, expr := range exprs {
			if _, err := Parse(expr); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Parse(%.40q): %v, want an error with %q", expr, err, want)
			}
		}
	}
}

func TestLengths(t *testing.T) {
	for expr, want := range map[string][2]int{
		``:            {0, 0},
		`\b*é中`:       {2, 2},
		`(a|bc){2,3}`: {2, 6},
		`a+b`:         {2, Unbounded},
		`a{250000}`:   {250000, 250000},
		strings.Repeat("(", 250) + "a" + strings.Repeat(")", 250): {1, 1},
	} {
		if n, err := Parse(expr); err != nil || [2]int{n.MinLen, n.MaxLen} != want {
			t.Errorf("Parse(%.40q) = %+v, %v; want lengths %v", expr, n, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`(?xi)(?<n>[\w&&[^[:digit:]a-f]]{2,5}?|\b{end}\p{sc=Greek}) # note`)
	for _, exprs := range refusals {
		f.Add(exprs[0][:min(len(exprs[0]), 40)])
	}
	f.Fuzz(func(t *testing.T, expr string) {
		n, err := Parse(expr)
		if err != nil {
			return
		}
		if n.MinLen > n.MaxLen {
			t.Errorf("lengths from %d to %d", n.MinLen, n.MaxLen)
		}
		for leaf := range n.Leaves {
			next := rune(0)
			for _, r := range leaf.Class {
				if r.Lo < next || r.Hi < r.Lo || r.Hi > unicode.MaxRune {
					t.Fatalf("class %v is not in order", leaf.Class)
				}
				next = r.Hi + 2
			}
		}
	})
}
