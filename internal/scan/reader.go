package scan

import (
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// noRune is what a reader finds beyond either end of its text.
	noRune rune = -1

	hexEscapeLen = len(`\u0000`)
)

// shortEscapes maps the letter of a two-byte JSON escape to its character.
var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// A reader gives one reading of a text: its characters as sent, or with JSON
// escapes resolved. Positions are always byte offsets in the text as sent; a
// boundary is a position between two characters of the reading.
type reader struct {
	text     string
	unescape bool
}

// after returns the character that starts at boundary i, and where it ends.
func (in reader) after(i int) (r rune, end int) {
	if i == len(in.text) {
		return noRune, i
	}
	r, width := rune(in.text[i]), 1
	if r >= utf8.RuneSelf {
		r, width = decodeLossy(in.text[i:])
	} else if r == '\\' && in.unescape {
		r, width = decodeEscape(in.text[i:])
	}
	return r, i + width
}

// before returns the character that ends at boundary i, and where it starts.
func (in reader) before(i int) (r rune, start int) {
	switch {
	case i == 0:
		return noRune, 0
	case in.standsAlone(i - 1):
		return rune(in.text[i-1]), i - 1
	case in.unescape && i < len(in.text) && in.text[i-1:i+1] == `\\`:
		// A boundary between two backslashes ends an escaped one. Knowing that
		// spares counting the whole run at each step through it.
		return '\\', i - 2
	}
	start = in.align(i-1, 0)
	r, _ = in.after(start)
	return r, start
}

// standsAlone is a quick, sufficient test that the character ending with byte i is that byte alone.
func (in reader) standsAlone(i int) bool {
	t := in.text
	return t[i] < utf8.RuneSelf && (!in.unescape || i >= 5 && t[i-1] != '\\' && t[i-5] != '\\')
}

// align returns the last boundary at or before i, given an earlier boundary floor.
func (in reader) align(i, floor int) int {
	switch {
	case i == len(in.text):
		return i
	case in.text[i] >= utf8.RuneSelf:
		start := i
		for start > max(floor, i-utf8.UTFMax+1) && !utf8.RuneStart(in.text[start]) {
			start--
		}
		if _, end := in.after(start); end > i {
			return start
		}
	case in.unescape:
		return in.alignToEscape(i, floor)
	}
	return i
}

func (in reader) alignToEscape(i, floor int) int {
	start := i
	for k := i - 1; k >= max(floor, i-hexEscapeLen+1); k-- {
		if in.text[k] == '\\' {
			if in.escapeSpans(k, i, floor) {
				start = k
			}
			break
		}
	}
	// The escape found may be the second half of a surrogate pair.
	if k := start - hexEscapeLen; k >= floor && in.text[k] == '\\' && in.escapeSpans(k, start, floor) {
		return k
	}
	return start
}

// escapeSpans reports whether the backslash at k starts an escape that includes byte i.
func (in reader) escapeSpans(k, i, floor int) bool {
	if _, end := in.after(k); end <= i {
		return false
	}
	run := k
	for run > floor && in.text[run-1] == '\\' {
		run--
	}
	return (k-run)%2 == 0
}

// decodeLossy decodes the first character of s. Unlike package utf8, it takes a
// truncated sequence as one U+FFFD, as Rust's from_utf8_lossy does.
func decodeLossy(s string) (r rune, width int) {
	r, width = utf8.DecodeRuneInString(s)
	if width == 1 {
		for width < len(s) && !utf8.FullRuneInString(s[:width+1]) {
			width++
		}
	}
	return r, width
}

// decodeEscape decodes the JSON escape that s starts with. If it is malformed,
// the backslash stands for itself.
func decodeEscape(s string) (r rune, width int) {
	if len(s) >= 2 && shortEscapes[s[1]] != 0 {
		return rune(shortEscapes[s[1]]), 2
	}
	switch r = hexEscape(s); {
	case r == noRune:
		return '\\', 1
	case !utf16.IsSurrogate(r):
		return r, hexEscapeLen
	}
	if r = utf16.DecodeRune(r, hexEscape(s[hexEscapeLen:])); r == utf8.RuneError {
		return r, hexEscapeLen
	}
	return r, 2 * hexEscapeLen
}

// hexEscape returns the value of the \uXXXX that s starts with, or noRune.
func hexEscape(s string) rune {
	if len(s) < hexEscapeLen || s[:2] != `\u` {
		return noRune
	}
	return max(noRune, hexDigit(s[2])<<12|hexDigit(s[3])<<8|hexDigit(s[4])<<4|hexDigit(s[5]))
}

// hexDigit returns the value of b, or -1.
func hexDigit(b byte) rune {
	switch lower := b | 0x20; {
	case '0' <= b && b <= '9':
		return rune(b - '0')
	case 'a' <= lower && lower <= 'f':
		return rune(lower-'a') + 10
	}
	return -1
}
