package rawjson

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

var shortEscapes = [256]byte{
	'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t',
}

// escapeAt reads the escape that text starts with; size is 0 if it is malformed.
// A surrogate pair is one escape, and a lone surrogate is U+FFFD.
func escapeAt(text string) (r rune, size int) {
	if len(text) >= 2 && shortEscapes[text[1]] != 0 {
		return rune(shortEscapes[text[1]]), 2
	}
	first, ok := codeUnitAt(text)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(first) {
		return first, 6
	}
	second, _ := codeUnitAt(text[6:])
	if r = utf16.DecodeRune(first, second); r == utf8.RuneError {
		return r, 6
	}
	return r, 12
}

func codeUnitAt(text string) (rune, bool) {
	if len(text) < 6 || text[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(unit), err == nil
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
		if r, size := escapeAt(text[from:]); size > 0 {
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
