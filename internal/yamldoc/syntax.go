package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// reportSyntax turns an error of the library into a problem.
func (f *file) reportSyntax(err error) {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		cause = &yaml.LoadError{Message: err.Error()}
	}
	at, message := Position{File: f.name, Line: cause.Mark.Line, Column: cause.Mark.Column}, "invalid YAML: "+cause.Message
	if cause.Stage == yaml.ReaderStage {
		at.Line, at.Column = 1+bytes.Count(f.data[:min(cause.Mark.Index, len(f.data))], []byte("\n")), 1
		f.problems.Add(at, message, "save the file as UTF-8 text, without control characters")
		return
	}
	if start := cause.ContextMark.Line; cause.ContextMsg != "" && start != 0 && start != at.Line {
		message += fmt.Sprintf(" %s that starts on line %d", cause.ContextMsg, start)
	}
	lines := f.lines()
	f.problems.Add(at, message, syntaxHint(cause.Message, lineAt(lines, at.Line), lineAt(lines, at.Line-1)))
}

// syntaxHint names the likely cause, which is often invisible, and may lie on
// the line before the one where the library gave up.
func syntaxHint(message, line, previous string) string {
	switch {
	case strings.Contains(message, "escape"):
		return "put text that holds backslashes in single quotes"
	case strings.Contains(message, "anchor"):
		return "define an anchor earlier in the same document, or quote a value that starts with * or &"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "remove the ``` lines of the Markdown code block"
	case strings.Contains(previous+line, "\u00a0"):
		return "this line or the one before holds a no-break space (U+00A0); type an ordinary space in its place"
	}
	return `check the indentation, and quote any value that holds ": " or " #" or starts with punctuation`
}
