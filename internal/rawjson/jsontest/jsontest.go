// Package jsontest writes random JSON for property tests, in all the spellings
// that the grammar allows.
package jsontest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"unicode/utf16"
)

// Generator writes random JSON text.
type Generator struct {
	*rand.Rand
	// Keys are the object keys to draw on, and Words the stuff of strings.
	Keys, Words []string
	// RepeatKeys lets an object hold a key twice.
	RepeatKeys bool
}

// New returns a generator with a small vocabulary, so that lookups often hit.
func New(seed uint64) *Generator {
	return &Generator{
		Rand:  rand.New(rand.NewPCG(seed, 0)),
		Keys:  []string{"a", "b", "key", "0", "1", "", "a/b", "m~n", "ø", "-"},
		Words: []string{"x", "some words ", "\n", `"`, `\`, `\\`, "/", "\t", "é", "漢字", "😀", "\x00", "u0041", "0123456789abcdef"},
	}
}

// Pick returns one of the choices.
func (g *Generator) Pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// Value returns a value nested at most depth levels.
func (g *Generator) Value(depth int) string {
	switch choice := g.IntN(8); {
	case depth > 0 && choice < 3:
		return g.Object(depth)
	case depth > 0 && choice < 5:
		elements := make([]string, g.IntN(4))
		for i := range elements {
			elements[i] = g.spaced(g.Value(depth - 1))
		}
		return "[" + g.spaced(strings.Join(elements, ",")) + "]"
	case choice%2 == 0:
		var text strings.Builder
		for range g.IntN(1 << g.IntN(7)) {
			text.WriteString(g.Pick(g.Words...))
		}
		return g.Quote(text.String())
	}
	return g.Pick("null", "true", "false", "0", "-0", "7", "-12", "2.0", "0.5", "1e3", "12E-1", "1.5e+1", "92233720368547758080")
}

// Object returns an object nested at most depth levels.
func (g *Generator) Object(depth int) string {
	var members []string
	for _, i := range g.Perm(len(g.Keys))[:g.IntN(min(5, len(g.Keys)+1))] {
		if g.RepeatKeys && g.IntN(8) == 0 {
			i = g.IntN(len(g.Keys))
		}
		members = append(members, g.spaced(g.Quote(g.Keys[i]))+":"+g.spaced(g.Value(depth-1)))
	}
	return "{" + g.spaced(strings.Join(members, ",")) + "}"
}

// Quote spells text as a JSON string, with some needless escapes.
func (g *Generator) Quote(text string) string {
	short := map[rune]string{'"': `\"`, '\\': `\\`, '\n': `\n`, '\t': `\t`, '/': `\/`}
	var out strings.Builder
	for _, r := range text {
		mustEscape := r < ' ' || r == '"' || r == '\\'
		switch {
		case !mustEscape && g.IntN(12) > 0:
			out.WriteRune(r)
		case short[r] != "" && g.IntN(4) > 0:
			out.WriteString(short[r])
		default:
			for _, unit := range utf16.Encode([]rune{r}) {
				fmt.Fprintf(&out, g.Pick(`\u%04x`, `\u%04X`), unit)
			}
		}
	}
	return `"` + out.String() + `"`
}

// Damage changes, drops or cuts at one byte of text.
func (g *Generator) Damage(text string) string {
	at := g.IntN(len(text))
	if g.IntN(6) == 0 {
		return text[:at]
	}
	return text[:at] + g.Pick("", `"`, `\`, `\u`, `\ud83d`, ",", ":", "{", "}", "[", "]", "\n", "\x1f", "g", "0", "e", ".", "-", "\xff") + text[at+1:]
}

func (g *Generator) spaced(text string) string {
	if g.IntN(4) > 0 {
		return text
	}
	return g.Pick("", " ", "\n  ") + text + g.Pick("", " ", "\r\n\t")
}
