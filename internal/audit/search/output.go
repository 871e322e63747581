package search

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Lines shows each record as its own line of JSON.
type Lines struct{ *bufio.Writer }

// NewLines returns an Output that writes to w.
func NewLines(w io.Writer) Lines { return Lines{bufio.NewWriterSize(w, 64<<10)} }

// Show implements Output.
func (l Lines) Show(r *Record) error { return writeLine(l.Writer, r.Line) }

// Table shows each record as a row. Its columns have fixed widths, so that rows
// need not wait for each other. A longer value is not cut.
type Table struct {
	*bufio.Writer
	// Rows counts the records shown.
	Rows int

	line []byte
}

// NewTable returns an Output that writes to w.
func NewTable(w io.Writer) *Table { return &Table{Writer: bufio.NewWriterSize(w, 64<<10)} }

// Show implements Output.
func (t *Table) Show(r *Record) error {
	if t.Rows++; t.Rows == 1 {
		if err := t.row("TIME", "SANDBOX", "DECISION", "REQUEST", "CODE", "REASON [STATEMENTS]"); err != nil {
			return err
		}
	}
	// Without its prefix, the code is the one that the agent was given.
	code := strings.TrimPrefix(r.ReasonCode, "middleware.")
	return t.row(r.Timestamp.UTC().Format("2006-01-02T15:04:05.000Z"),
		cmp.Or(cmp.Or(r.sandboxes()...), "-"), r.result(), request(r), code, why(r))
}

func (t *Table) row(time, sandbox, decision, request, code, why string) error {
	t.line = fmt.Appendf(t.line[:0], "%-24s  %-16s  %-8s  %-24s  %-24s  %s", time, sandbox, decision, request, code, cmp.Or(why, "-"))
	return writeLine(t.Writer, t.line)
}

func request(r *Record) string {
	switch extension := &r.Extensions.Sluice; {
	case extension.Tool != "":
		return extension.Tool
	case extension.Method != "":
		return extension.Method + " " + r.Resource.ID + extension.Path
	}
	return strings.TrimSpace(cmp.Or(r.Verb, r.EventType) + " " + r.Resource.ID)
}

func why(r *Record) string {
	why, extension := r.Error.Message, &r.Extensions.Sluice
	if len(extension.Statements) > 0 {
		why += " [" + strings.Join(extension.Statements, ", ") + "]"
	}
	if extension.Count > 1 {
		why += fmt.Sprintf(" (%d times)", extension.Count)
	}
	return strings.TrimSpace(why)
}

// writeLine writes text with nothing in it that a terminal would act on or
// hide. Control characters below the space become spaces, and the rest JSON
// escapes, so that a line of JSON keeps its value.
func writeLine(w *bufio.Writer, text []byte) error {
	line := w.AvailableBuffer()
	for len(text) > 0 {
		plain := 0
		for plain < len(text) && ' ' <= text[plain] && text[plain] <= '~' {
			plain++
		}
		line = append(line, text[:plain]...)
		r, size := utf8.DecodeRune(text[plain:])
		switch text = text[plain+size:]; {
		case size == 0:
		case r < ' ':
			line = append(line, ' ')
		case unicode.IsGraphic(r):
			line = utf8.AppendRune(line, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				line = fmt.Appendf(line, `\u%04x`, unit)
			}
		}
	}
	_, err := w.Write(append(line, '\n'))
	return err
}
