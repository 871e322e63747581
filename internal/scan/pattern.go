package scan

import "github.com/sluice/sluice/internal/scan/syntax"

// Pattern is a parsed pattern. It is immutable, and may be in several sets.
type Pattern struct {
	root *syntax.Node
}

// Parse reads a regular expression in the dialect of Rust's regex crate.
// Syntax that cannot be given Rust's meaning is an error.
func Parse(expr string) (*Pattern, error) {
	root, err := syntax.Parse(expr)
	if err != nil {
		return nil, err
	}
	return &Pattern{root}, nil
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
	return &Pattern{syntax.Concat(parts...)}
}
