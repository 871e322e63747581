package yamldoc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Position is a place in a file. Lines and columns count characters from 1;
// a zero Line stands for the file as a whole.
type Position struct {
	File   string
	Line   int
	Column int
}

// String returns file:line:column, or the file alone where no line is known.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Problem is one mistake in a file, with advice on how to mend it.
type Problem struct {
	Position Position
	Message  string
	Hint     string
}

// Problems collects mistakes so that they can be reported together.
type Problems []Problem

// Add records a problem.
func (ps *Problems) Add(at Position, message, hint string) {
	*ps = append(*ps, Problem{Position: at, Message: message, Hint: hint})
}

// Err returns the problems in source order, or nil if there are none. A
// problem that was reached more than once, through aliases, appears once.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps.sorted()
}

// Error prints each problem in source order, followed by a line with its hint.
func (ps Problems) Error() string {
	lines := make([]string, 0, 2*len(ps))
	for _, p := range ps.sorted() {
		lines = append(lines, p.Position.String()+": "+p.Message)
		if p.Hint != "" {
			lines = append(lines, "hint: "+p.Hint)
		}
	}
	return strings.Join(lines, "\n")
}

func (ps Problems) sorted() Problems {
	return slices.Compact(slices.SortedFunc(slices.Values(ps), func(a, b Problem) int {
		return cmp.Or(
			cmp.Compare(a.Position.File, b.Position.File),
			cmp.Compare(a.Position.Line, b.Position.Line),
			cmp.Compare(a.Position.Column, b.Position.Column),
			cmp.Compare(a.Message, b.Message),
		)
	}))
}
