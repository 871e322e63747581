package scan

import (
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/scan/syntax"
)

// Pattern is a parsed pattern. It is immutable, and may be in several sets.
type Pattern struct {
	root *syntax.Node
	// isWholeText says that the pattern matches a reading only if that is, byte for byte, text.
	isWholeText bool
	text        string
}

// Parse reads a regular expression in the dialect of Rust's regex crate.
// Syntax that cannot be given Rust's meaning is an error.
func Parse(expr string) (*Pattern, error) {
	root, err := syntax.Parse(expr)
	if err != nil {
		return nil, err
	}
	return &Pattern{root: root}, nil
}

// Literal returns the pattern that matches text itself: anywhere, or only at
// the start or the end of the whole text, or both.
func Literal(text string, atStart, atEnd bool) *Pattern {
	var parts []*syntax.Node
	if atStart {
		parts = append(parts, syntax.Assert(syntax.TextStart))
	}
	for in, i := (reader{text: text}), 0; i < len(text); {
		var r rune
		r, i = in.after(i)
		parts = append(parts, syntax.OneOf(syntax.Single(r)))
	}
	if atEnd {
		parts = append(parts, syntax.Assert(syntax.TextEnd))
	}
	// U+FFFD also matches invalid bytes, so it cannot be compared as bytes.
	isWholeText := atStart && atEnd && !strings.ContainsRune(text, utf8.RuneError)
	return &Pattern{root: syntax.Concat(parts...), isWholeText: isWholeText, text: text}
}
