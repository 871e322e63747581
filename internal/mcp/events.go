package mcp

import (
	"bytes"
	"errors"
	"strings"
)

// EventStream is the media type of Server-Sent Events.
const EventStream = "text/event-stream"

// ErrEventTooLarge ends a stream with an event that an EventFilter cannot hold.
var ErrEventTooLarge = errors.New("an event in the server's stream is too large to filter")

// IsEventStream reports whether a Content-Type names Server-Sent Events.
func IsEventStream(contentType string) bool {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), EventStream)
}

// AppendEvent appends an event that carries one message.
func AppendEvent(out []byte, message string) []byte {
	return append(appendData(append(out, "event: message\n"...), message), '\n')
}

// appendData writes a message's line breaks, which JSON ignores, as breaks between data lines.
func appendData(out []byte, message string) []byte {
	for line := range strings.FieldsFuncSeq(message, func(r rune) bool { return r == '\r' || r == '\n' }) {
		out = append(append(append(out, "data: "...), line...), '\n')
	}
	return out
}

// EventFilter edits the messages in a stream of Server-Sent Events as its bytes
// arrive. It holds an event from its first data line to its end, and nothing else
// for longer than a line. What it does not edit passes byte for byte.
type EventFilter struct {
	// Edit is given each event's data, as FilterList and Progress.Offset expect it.
	Edit func(data string) (edited string, changed bool)
	// Limit is how many bytes of one event may be held.
	Limit int

	// held is the event as sent; its last line, from lineStart, is unfinished.
	held      []byte
	lineStart int
	// data and others are held's finished lines: the values of its data fields, and the rest.
	data, others     []byte
	started, afterCR bool
}

// Push takes the stream's next bytes, split anywhere, and appends to out what can
// be passed on. After an error the stream must end.
func (f *EventFilter) Push(out, chunk []byte) ([]byte, error) {
	for len(chunk) > 0 {
		end := bytes.IndexAny(chunk, "\r\n")
		piece := chunk
		if end >= 0 {
			piece = chunk[:end+1]
		}
		if len(f.held)+len(piece) > f.Limit {
			return out, ErrEventTooLarge
		}
		f.held, chunk = append(f.held, piece...), chunk[len(piece):]
		switch {
		case f.afterCR && piece[0] == '\n': // the CR ended the line, and could not wait for this
			out = f.passUnlessData(out)
		case end >= 0:
			out = f.endLine(out, 1)
		}
		f.afterCR = piece[len(piece)-1] == '\r'
	}
	return out, nil
}

// End appends what is held when the stream ends. An unfinished event is edited
// like any other, since some clients deliver it.
func (f *EventFilter) End(out []byte) []byte {
	if f.lineStart < len(f.held) {
		out = f.endLine(out, 0)
	}
	return f.dispatch(out, nil)
}

// endLine reads the last line of held, which ends with a break of that many bytes.
func (f *EventFilter) endLine(out []byte, breakLen int) []byte {
	if !f.started {
		f.started = true
		if rest, marked := bytes.CutPrefix(f.held, []byte(byteOrderMark)); marked {
			out, f.held = append(out, byteOrderMark...), rest
		}
	}
	line := f.held[f.lineStart : len(f.held)-breakLen]
	switch field, value, _ := bytes.Cut(line, []byte(":")); {
	case len(line) == 0:
		return f.dispatch(out, f.held[f.lineStart:])
	case string(field) == "data":
		f.data = append(append(f.data, bytes.TrimPrefix(value, []byte(" "))...), '\n')
	case len(f.data) > 0:
		f.others = append(append(f.others, line...), '\n')
	}
	return f.passUnlessData(out)
}

func (f *EventFilter) passUnlessData(out []byte) []byte {
	if len(f.data) == 0 {
		out, f.held = append(out, f.held...), f.held[:0]
	}
	f.lineStart = len(f.held)
	return out
}

// dispatch passes on the held event, which blankLine has ended.
func (f *EventFilter) dispatch(out, blankLine []byte) []byte {
	edited, changed := "", false
	if len(f.data) > 0 {
		edited, changed = f.Edit(string(f.data[:len(f.data)-1]))
	}
	if changed {
		out = append(append(appendData(out, edited), f.others...), blankLine...)
	} else {
		out = append(out, f.held...)
	}
	f.held, f.data, f.others, f.lineStart = f.held[:0], f.data[:0], f.others[:0], 0
	return out
}
