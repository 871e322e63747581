// Package mcp holds the parts of the Model Context Protocol that sluice speaks
// for itself, on any transport and in every revision: reading an envelope,
// refusing, reporting progress, and filtering tool lists and event streams.
package mcp

import (
	"strconv"

	"github.com/sluice/sluice/internal/rawjson"
)

// The methods that sluice tells apart.
const (
	CallTool  = "tools/call"
	ListTools = "tools/list"

	progressed = "notifications/progress"
	cancelled  = "notifications/cancelled"
)

// Message is the envelope of a JSON-RPC message. It points into the text that it
// was read from. It serves to answer a message and never to judge one, so of a
// repeated key it takes the last.
type Message struct {
	// ID is a string or number as it was sent, or empty.
	ID rawjson.Value
	// Method is empty in a response.
	Method string
	Params rawjson.Value
}

// Read returns as much of the envelope as text holds before any fault.
func Read(text string) Message {
	var m Message
	c := rawjson.NewCursor(text)
	if c.Peek() != rawjson.Object {
		return m
	}
	for key := range c.Members() {
		switch value := c.Skip(); {
		case key.Matches("id") == rawjson.Exact:
			m.ID = identifier(value)
		case key.Matches("method") == rawjson.Exact:
			m.Method = textOf(value)
		case key.Matches("params") == rawjson.Exact:
			m.Params = value
		}
	}
	return m
}

// IsRequest reports whether the sender waits for an answer.
func (m Message) IsRequest() bool { return m.ID != "" && m.Method != "" }

// ProgressToken returns the token under which a request asks for progress, or a
// notification reports it. It is empty if there is none.
func (m Message) ProgressToken() rawjson.Value {
	if m.Method == progressed {
		return identifier(member(m.Params, "progressToken"))
	}
	return identifier(member(member(m.Params, "_meta"), "progressToken"))
}

// Cancels returns the id of the request that m cancels, or nothing.
func (m Message) Cancels() rawjson.Value {
	if m.Method != cancelled {
		return ""
	}
	return identifier(member(m.Params, "requestId"))
}

// Key returns a map key for an id or a progress token, which is the same however
// a peer respells the value, and differs between 7 and "7". It shares no memory with id.
func Key(id rawjson.Value) string {
	if id.Kind() == rawjson.String {
		return `"` + textOf(id) + `"`
	}
	if id.Kind() == rawjson.Number {
		if n, ok := id.Int(); ok {
			return strconv.FormatInt(n, 10)
		}
	}
	return "~" + string(id)
}

func identifier(value rawjson.Value) rawjson.Value {
	if kind := value.Kind(); kind != rawjson.String && kind != rawjson.Number {
		return ""
	}
	return value
}

// member returns an object's member if its key is unambiguous.
func member(object rawjson.Value, key string) rawjson.Value {
	if object.Kind() == rawjson.Object {
		if value, match := object.Member(key); match == rawjson.Exact {
			return value
		}
	}
	return ""
}

func textOf(value rawjson.Value) string {
	if value.Kind() != rawjson.String {
		return ""
	}
	var arena rawjson.Arena
	return value.Text(&arena)
}
