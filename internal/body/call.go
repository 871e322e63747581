package body

import (
	"errors"

	fastutf8 "github.com/bytedance/sonic/utf8"

	"github.com/sluice/sluice/internal/rawjson"
)

// MaxKeys bounds the keys of an object in a call, with those before it in the objects
// around it. They are held to find a repeat, and cost several times their text.
const MaxKeys = 1 << 16

// place is the part that a value plays in a call.
type place uint8

const (
	elsewhere place = iota
	envelope
	method
	params
	toolName
	arguments
	argument
)

// callReader makes one strict pass over a call.
type callReader struct {
	body    *Body
	cursor  rawjson.Cursor
	named   bool
	invalid bool
	crowded bool
}

func (b *Body) readCall() error {
	r := callReader{body: b, cursor: rawjson.NewCursor(b.Text)}
	r.value(envelope, "")
	switch err := r.cursor.Err(); {
	case errors.Is(err, rawjson.ErrTooDeep) || r.crowded:
		return ErrUnreadable
	case err != nil || r.invalid || !r.named || !r.cursor.AtEnd() || !fastutf8.ValidateString(b.Text):
		return ErrInvalidCall
	}
	b.Shape, b.IsCall = JSON, true
	return nil
}

func (r *callReader) value(at place, key string) {
	kind := r.cursor.Peek()
	start := r.cursor.Offset()
	switch kind {
	case rawjson.Object:
		r.object(at)
	case rawjson.Array:
		for range r.cursor.Elements() {
			r.value(elsewhere, "")
		}
	default:
		r.cursor.Skip()
	}
	switch value := r.cursor.Since(start); {
	case at == argument:
		r.body.Arguments = append(r.body.Arguments, Argument{key, value})
	case at == toolName && value.Kind() == rawjson.String:
		r.body.Tool, r.named = value.Text(&r.body.Arena), true
	case at == arguments && kind == rawjson.Object:
		r.body.ArgumentsJSON = value
	case at == arguments && kind != rawjson.Null:
		r.invalid = true
	}
}

func (r *callReader) object(at place) {
	b := r.body
	outerKeys := len(b.openKeys)
	for quoted := range r.cursor.Members() {
		if r.crowded = r.crowded || len(b.openKeys) == MaxKeys; r.crowded {
			r.cursor.Skip()
			continue
		}
		key := quoted.Text(&b.Arena)
		b.openKeys = append(b.openKeys, key)
		r.value(r.placeOf(key, at), key)
	}
	r.invalid = r.invalid || rawjson.HasRepeats(b.openKeys[outerKeys:])
	b.openKeys = b.openKeys[:outerKeys]
}

func (r *callReader) placeOf(key string, parent place) place {
	switch {
	case parent == arguments:
		return argument
	case parent == envelope && r.is(key, "method"):
		return method
	case parent == envelope && r.is(key, "params"):
		return params
	case parent == params && r.is(key, "name"):
		return toolName
	case parent == params && r.is(key, "arguments"):
		return arguments
	}
	return elsewhere
}

// is compares a key with an envelope key. Some receivers fold case and some do
// not, so another spelling spoils the call.
func (r *callReader) is(key, name string) bool {
	match := rawjson.MatchText(key, name)
	r.invalid = r.invalid || match == rawjson.OtherCase
	return match == rawjson.Exact
}
