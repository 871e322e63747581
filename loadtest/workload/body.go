package workload

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// body is JSON text in the making, which remembers the places that effects
// would change.
type body struct {
	bytes []byte
	edits []edit
	// personalKinds holds the kinds of personal data in the text.
	personalKinds map[string]bool
	// asciiOnly spells other characters as \u escapes, as Python's encoder does.
	asciiOnly bool
}

// edit is what an effect puts in place of bytes[start:end].
type edit struct {
	effect     Effect
	start, end int
	with       string
}

// raw appends JSON syntax.
func (b *body) raw(format string, args ...any) { b.bytes = fmt.Appendf(b.bytes, format, args...) }

// text appends part of a string's content.
func (b *body) text(s string) {
	var scratch [256]byte
	quoted, _ := jsontext.AppendQuote(scratch[:0], s) // It fails only on invalid UTF-8.
	content := quoted[1 : len(quoted)-1]
	if !b.asciiOnly {
		b.bytes = append(b.bytes, content...)
		return
	}
	for _, char := range string(content) {
		if char < utf8.RuneSelf {
			b.bytes = append(b.bytes, byte(char))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, char) {
			b.raw(`\u%04x`, unit)
		}
	}
}

// editable appends text that the effect would replace.
func (b *body) editable(s string, effect Effect, with string) {
	start := len(b.bytes)
	b.text(s)
	b.edits = append(b.edits, edit{effect, start, len(b.bytes), with})
}

// rewritten returns the body after the effects, or nil if they leave it alone.
func (b *body) rewritten(effects []Effect) []byte {
	var out []byte
	copied := 0
	for _, e := range b.edits {
		if slices.Contains(effects, e.effect) {
			out = append(append(out, b.bytes[copied:e.start]...), e.with...)
			copied = e.end
		}
	}
	if out == nil {
		return nil
	}
	return append(out, b.bytes[copied:]...)
}
