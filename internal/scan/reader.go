package scan

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rawjson"
)

// noRune is what a reader finds beyond either end of its text.
const noRune rune = -1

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
		// In a malformed escape, the backslash stands for itself.
		if escaped, size := rawjson.EscapeAt(in.text[i:]); size > 0 {
			r, width = escaped, size
		}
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
	for k := i - 1; k >= max(floor, i-rawjson.HexEscapeLen+1); k-- {
		if in.text[k] == '\\' {
			if in.escapeSpans(k, i, floor) {
				start = k
			}
			break
		}
	}
	// The escape found may be the second half of a surrogate pair.
	if k := start - rawjson.HexEscapeLen; k >= floor && in.text[k] == '\\' && in.escapeSpans(k, start, floor) {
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

// isSimpleAround is a quick, sufficient test that each byte of span, and the
// one on either side, is an ASCII character by itself in every reading.
func isSimpleAround(text string, span Span) bool {
	around := text[max(span.Start-rawjson.HexEscapeLen, 0):min(span.End+1, len(text))]
	if len(around) < wordBytes {
		return false
	}
	found := notSimple(around[len(around)-wordBytes:])
	for ; len(around) > wordBytes; around = around[wordBytes:] {
		found |= notSimple(around)
	}
	return found == 0
}

const wordBytes = 8

// notSimple is nonzero if the first word of s has a backslash or a byte beyond ASCII.
func notSimple(s string) uint64 {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	word := binary.LittleEndian.Uint64([]byte(s[:wordBytes]))
	return (word | ((word ^ ones*'\\') - ones)) & tops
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
