// Package rawjson reads JSON where it lies. It checks the grammar of RFC 8259
// strictly, builds no tree and copies nothing but strings that hold escapes.
//
// It exists because tokenising is most of the cost of a large request, and
// encoding/json/jsontext is several times slower on long strings; see
// BenchmarkSkip. Callers check that the text is UTF-8.
package rawjson

import "strings"

// Kind is the type of a JSON value.
type Kind uint8

// The kinds. None is the kind of the empty Value, and of a byte that starts no value.
const (
	None Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

var kindByFirstByte = [256]Kind{
	'n': Null, 't': Bool, 'f': Bool, '"': String, '[': Array, '{': Object, '-': Number,
	'0': Number, '1': Number, '2': Number, '3': Number, '4': Number,
	'5': Number, '6': Number, '7': Number, '8': Number, '9': Number,
}

// Value is the text of exactly one well-formed JSON value, or empty for none.
type Value string

// Kind returns the value's type.
func (v Value) Kind() Kind {
	if v == "" {
		return None
	}
	return kindByFirstByte[v[0]]
}

// Contents returns what stands between a String's quotes, escapes unresolved.
func (v Value) Contents() string { return string(v[1 : len(v)-1]) }

// Text returns a String's text, which lives in the arena if it had escapes.
func (v Value) Text(arena *Arena) string { return arena.Unescape(v.Contents()) }

// Int returns a Number as an integer, however it is spelt: 2, 2.0 or 2e0.
// It reports false for a fraction and for an integer beyond int64.
func (v Value) Int() (int64, bool) {
	text, negative := strings.CutPrefix(string(v), "-")
	magnitude, ok := wholeMagnitude(text)
	switch {
	case ok && negative && magnitude <= 1<<63:
		return -int64(magnitude), true
	case ok && magnitude < 1<<63:
		return int64(magnitude), true
	}
	return 0, false
}

// wholeMagnitude works in decimal digits, since a float64 would round a long
// fraction to a whole number.
func wholeMagnitude(text string) (magnitude uint64, ok bool) {
	const maxDigits = 19 // any 19 digits fit a uint64
	var digits, heldZeros, scale int
	inFraction := false
	for i := range len(text) {
		c := text[i]
		if c == '.' {
			inFraction = true
			continue
		}
		if c|0x20 == 'e' {
			scale += exponent(text[i+1:])
			break
		}
		if inFraction {
			scale--
		}
		if c == '0' {
			heldZeros++
			continue
		}
		if magnitude == 0 {
			heldZeros = 0
		}
		if digits += heldZeros + 1; digits > maxDigits {
			return 0, false
		}
		for ; heldZeros > 0; heldZeros-- {
			magnitude *= 10
		}
		magnitude = magnitude*10 + uint64(c-'0')
	}
	if magnitude == 0 {
		return 0, true
	}
	if scale += heldZeros; scale < 0 || digits+scale > maxDigits {
		return 0, false
	}
	for range scale {
		magnitude *= 10
	}
	return magnitude, true
}

// exponent saturates far beyond the length of any text, which keeps its sign's effect.
func exponent(text string) int {
	const ceiling = 1 << 27
	n := 0
	for _, c := range strings.TrimLeft(text, "+-") {
		n = min(n*10+int(c-'0'), ceiling)
	}
	if text[0] == '-' {
		return -n
	}
	return n
}
