package rawjson

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// HexEscapeLen is the length of \uXXXX.
const HexEscapeLen = len(`\u0000`)

var shortEscapes = [256]byte{
	'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t',
}

// ShortEscape returns the character that a backslash and letter stand for, or 0.
func ShortEscape(letter byte) rune { return rune(shortEscapes[letter]) }

// EscapeAt reads the escape that text starts with; size is 0 if it is malformed.
// A surrogate pair is one escape, and a lone surrogate is U+FFFD.
func EscapeAt(text string) (r rune, size int) {
	if len(text) >= 2 && ShortEscape(text[1]) != 0 {
		return ShortEscape(text[1]), 2
	}
	switch r = codeUnitAt(text); {
	case r < 0:
		return 0, 0
	case !utf16.IsSurrogate(r):
		return r, HexEscapeLen
	}
	if r = utf16.DecodeRune(r, codeUnitAt(text[HexEscapeLen:])); r == utf8.RuneError {
		return r, HexEscapeLen
	}
	return r, 2 * HexEscapeLen
}

// codeUnitAt returns the value of the \uXXXX that text starts with, or a negative number.
func codeUnitAt(text string) rune {
	if len(text) < HexEscapeLen || text[:2] != `\u` {
		return -1
	}
	return HexDigit(text[2])<<12 | HexDigit(text[3])<<8 | HexDigit(text[4])<<4 | HexDigit(text[5])
}

// HexDigit returns the value of b, or -1.
func HexDigit(b byte) rune {
	switch lower := b | 0x20; {
	case '0' <= b && b <= '9':
		return rune(b - '0')
	case 'a' <= lower && lower <= 'f':
		return rune(lower-'a') + 10
	}
	return -1
}

// Escape is one escape sequence in a text.
type Escape struct {
	Start, End int
	Rune       rune
}

// NextEscape finds the first escape at or after from, which must not be inside
// one. A malformed escape is ordinary text.
func NextEscape(text string, from int) (Escape, bool) {
	for {
		gap := strings.IndexByte(text[from:], '\\')
		if gap < 0 {
			return Escape{}, false
		}
		from += gap
		if r, size := EscapeAt(text[from:]); size > 0 {
			return Escape{from, from + size, r}, true
		}
		from++
	}
}

func appendUnescaped(dst []byte, text string) []byte {
	for done := 0; ; {
		escape, found := NextEscape(text, done)
		if !found {
			return append(dst, text[done:]...)
		}
		dst = utf8.AppendRune(append(dst, text[done:escape.Start]...), escape.Rune)
		done = escape.End
	}
}

// Arena holds the unescaped strings of one request. The zero value is ready.
type Arena struct{ buf []byte }

// Unescape resolves the escapes in text. The result is valid until Reset.
func (a *Arena) Unescape(text string) string {
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	if cap(a.buf)-len(a.buf) < len(text) {
		// Earlier strings keep the old block alive, so nothing is copied.
		a.buf = make([]byte, 0, max(len(text), min(2*cap(a.buf), keptArena), 512))
	}
	start := len(a.buf)
	a.buf = appendUnescaped(a.buf, text)
	return unsafe.String(&a.buf[start], len(a.buf)-start)
}

// keptArena bounds what an idle Arena holds on to.
const keptArena = 64 << 10

// Reset ends the life of every string that the arena has returned.
func (a *Arena) Reset() {
	if a.buf = a.buf[:0]; cap(a.buf) > keptArena {
		a.buf = nil
	}
}
