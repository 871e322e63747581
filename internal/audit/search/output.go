package search

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/sluice/sluice/internal/audit/terminal"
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
	code := strings.TrimPrefix(strings.TrimPrefix(r.ReasonCode, "middleware."), "proxy.")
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
	if review := r.Review; review.ID != "" {
		why = review.ID + " " + review.Reviewer
	}
	if extension.Count > 1 {
		why += fmt.Sprintf(" (%d times)", extension.Count)
	}
	return strings.TrimSpace(why)
}

func writeLine(w *bufio.Writer, text []byte) error {
	_, err := w.Write(append(terminal.Append(w.AvailableBuffer(), text), '\n'))
	return err
}
