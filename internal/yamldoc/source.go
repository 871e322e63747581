package yamldoc

import (
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Source is a string in another language, such as Cedar, whose own lines and
// columns can be traced back to the file.
type Source struct {
	Field[string]
	style yaml.Style
	lines func() []string
}

// Source reads a string as [Node.Text] does.
func (n Node) Source() Source {
	source := Source{Field: n.Text(), lines: n.file.lines}
	if n.yaml != nil {
		source.style = n.yaml.Style
	}
	return source
}

// At returns the file position of a line and column of the text, both counted
// from 1. It is exact for a | block and for a value written on one line
// without escapes. Otherwise it is the start of the value.
func (s Source) At(line, column int) Position {
	at := s.Position
	if s.Value == "" || s.lines == nil || line < 1 {
		return at
	}
	column = max(column, 1)
	if s.style&yaml.LiteralStyle != 0 {
		at.Line, at.Column = at.Line+line, s.indent()+column
		return at
	}
	start := at.Column - 1
	if s.style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		start++
	}
	if line == 1 && strings.HasPrefix(skipRunes(lineAt(s.lines(), at.Line), start), s.Value) {
		at.Column = start + column
	}
	return at
}

// indent returns the indentation of a block, which the library does not keep:
// what the block's first line of text lost on the way from the file.
func (s Source) indent() int {
	text := strings.TrimLeft(s.Value, "\n")
	written := lineAt(s.lines(), s.Position.Line+1+len(s.Value)-len(text))
	return max(leadingSpaces(written)-leadingSpaces(text), 0)
}

func lineAt(lines []string, number int) string {
	if 1 <= number && number <= len(lines) {
		return lines[number-1]
	}
	return ""
}

func leadingSpaces(text string) int { return len(text) - len(strings.TrimLeft(text, " ")) }

func skipRunes(text string, count int) string {
	for ; count > 0 && text != ""; count-- {
		_, size := utf8.DecodeRuneInString(text)
		text = text[size:]
	}
	return text
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// lazyLines splits a file as the library does, once a position needs it.
func lazyLines(data []byte) func() []string {
	return sync.OnceValue(func() []string {
		// Text that fails to decode costs only the precision of a column.
		text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		return strings.Split(lineBreaks.Replace(string(text)), "\n")
	})
}
