package body

import (
	"strings"

	fastutf8 "github.com/bytedance/sonic/utf8"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

type byteOrderMark struct {
	bytes string
	// encoding is nil for UTF-8, whose invalid bytes must stay visible.
	encoding encoding.Encoding
	charsets charset
}

var byteOrderMarks = [...]byteOrderMark{
	{bytes: "\xef\xbb\xbf"},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), utf16AnyOrder | utf16LittleEndian},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), utf16AnyOrder | utf16BigEndian},
}

func (b *Body) decodeText(format Format) (err error) {
	b.Text = b.Bytes
	allowed := charset(0)
	for i := range byteOrderMarks {
		if mark := &byteOrderMarks[i]; strings.HasPrefix(b.Bytes, mark.bytes) {
			b.mark, b.Text, allowed = mark, b.Bytes[len(mark.bytes):], mark.charsets
		}
	}
	if b.Transcoded() {
		b.Text, err = b.mark.encoding.NewDecoder().String(b.Text)
	}
	if err != nil || format.charsets&^allowed != 0 {
		return ErrUnreadable
	}
	return nil
}

// Transcoded reports whether Text was decoded from UTF-16.
func (b *Body) Transcoded() bool { return b.mark != nil && b.mark.encoding != nil }

// Unmarked returns Bytes without any byte-order mark.
func (b *Body) Unmarked() string {
	if b.mark == nil {
		return b.Bytes
	}
	return b.Bytes[len(b.mark.bytes):]
}

// IsText reports whether the body is text that Encode gives back unharmed.
func (b *Body) IsText() bool {
	if b.Transcoded() && string(b.Encode([]byte(b.Text))) != b.Bytes {
		return false
	}
	return b.Shape >= JSON || strings.IndexByte(b.Text, 0) < 0 && fastutf8.ValidateString(b.Text)
}

// Encode gives edited text the byte-order mark and encoding that the body had.
func (b *Body) Encode(text []byte) []byte {
	if b.mark == nil {
		return text
	}
	if b.Transcoded() {
		text, _ = b.mark.encoding.NewEncoder().Bytes(text) // UTF-16 holds every character
	}
	return append([]byte(b.mark.bytes), text...)
}

// WellFormed returns text with each invalid UTF-8 sequence replaced by U+FFFD.
func WellFormed(text string) string {
	if fastutf8.ValidateString(text) {
		return text
	}
	text, _ = unicode.UTF8.NewDecoder().String(text) // it replaces and never fails
	return text
}

// HasEscapes reports whether a receiver may resolve JSON escapes in text.
func HasEscapes(text string) bool {
	first := opening(text)
	return first == '{' || first == '[' || first == '"'
}

// opening returns the first byte after anything that a lenient parser skips.
func opening(text string) byte {
	if text != "" && (text[0] <= ' ' || text[0] == "\ufeff"[0]) {
		text = strings.TrimLeft(text, " \t\n\r\f\v\ufeff")
	}
	if text == "" {
		return 0
	}
	return text[0]
}

// inWrongCharset reports whether text that is not JSON to us could be JSON to a
// receiver that guesses UTF-16 or UTF-32, as Python's and Jackson's parsers do.
func (b *Body) inWrongCharset(format Format) bool {
	if format.json && strings.IndexByte(b.Text, 0) >= 0 {
		return true
	}
	if b.Transcoded() && HasEscapes(b.Text) {
		return false // its mark was true, and it has been judged as JSON
	}
	return opensWide(b.Bytes, 2, 0) || opensWide(b.Bytes, 2, 1) || opensWide(b.Bytes, 4, 0) || opensWide(b.Bytes, 4, 3)
}

// opensWide reports whether data starts like a JSON object or array in code
// units of that width, whose low byte is at low. It asks for two tokens, so
// that a binary file that happens to start with one passes.
func opensWide(data string, width, low int) bool {
	expected := "{["
	for first := true; len(data) >= width; data, first = data[width:], false {
		unit := data[:width]
		if first && (strings.Trim(unit, "\x00") == "\xff\xfe" || strings.Trim(unit, "\x00") == "\xfe\xff") {
			continue
		}
		switch c := unit[low]; {
		case c == 0 || strings.Count(unit, "\x00") != width-1:
			return false
		case c == ' ' || c == '\t' || c == '\n' || c == '\r':
		case strings.IndexByte(expected, c) < 0:
			return false
		case expected != "{[":
			return true
		case c == '{':
			expected = `"}`
		default:
			expected = `{["]-0123456789tfnNI`
		}
	}
	return false
}
