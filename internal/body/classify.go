package body

import (
	"errors"
	"strings"

	fastutf8 "github.com/bytedance/sonic/utf8"

	"github.com/sluice/sluice/internal/rawjson"
)

const toolsCall = "tools/call"

// classify finds the text's Shape, and reads it as a call if it is one.
func (b *Body) classify() error {
	c := rawjson.NewCursor(b.Text)
	values, onlyScalars := 0, true
	for ; !c.AtEnd(); values++ {
		kind := c.Peek()
		onlyScalars = onlyScalars && kind < rawjson.String
		if !findsCall(&c) {
			continue
		}
		if values > 0 || kind != rawjson.Object {
			return ErrInvalidCall
		}
		return b.readCall()
	}
	switch first := opening(b.Text); {
	case errors.Is(c.Err(), rawjson.ErrTooDeep):
		return ErrUnreadable
	case values > 1 && onlyScalars: // such as 555-0100, which nobody means as two numbers
	case c.Err() == nil && values > 0 && fastutf8.ValidateString(b.Text):
		if b.Shape = JSON; values > 1 {
			b.Shape = Sequence
		}
	case first == '{' || first == '[':
		b.Shape = Malformed
		if strings.Contains(b.Text, toolsCall) || strings.Contains(b.Arena.Unescape(b.Text), toolsCall) {
			return ErrInvalidCall
		}
	}
	return nil
}

// findsCall passes one value, but stops as soon as it proves to be a tool call
// or a batch that holds one.
func findsCall(c *rawjson.Cursor) bool {
	switch c.Peek() {
	case rawjson.Object:
		for key := range c.Members() {
			value := c.Skip()
			if value.Kind() == rawjson.String && key.Matches("method") != rawjson.Missing && value.Matches(toolsCall) == rawjson.Exact {
				return true
			}
		}
	case rawjson.Array:
		for range c.Elements() {
			if findsCall(c) {
				return true
			}
		}
	default:
		c.Skip()
	}
	return false
}
