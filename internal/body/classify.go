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
		if !anyMethod(&c, isToolsCall) {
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

func isToolsCall(_ rawjson.Match, method rawjson.Value) bool {
	return method.Kind() == rawjson.String && method.Matches(toolsCall) == rawjson.Exact
}

// anyMethod passes one message or batch of them, but stops at the first member
// named method, in any case, that is wanted.
func anyMethod(c *rawjson.Cursor, wanted func(key rawjson.Match, method rawjson.Value) bool) bool {
	switch c.Peek() {
	case rawjson.Object:
		for key := range c.Members() {
			value := c.Skip()
			if match := key.Matches("method"); match != rawjson.Missing && wanted(match, value) {
				return true
			}
		}
	case rawjson.Array:
		for range c.Elements() {
			if anyMethod(c, wanted) {
				return true
			}
		}
	default:
		c.Skip()
	}
	return false
}
