package pip

import (
	"encoding/json/jsontext"
	"errors"
	"strings"

	"github.com/sluice/sluice/internal/rawjson"
)

var errNotJSON = errors.New("the answer is not JSON, or repeats a key")

// parseJSON checks a provider's answer. Unlike a caller's body it has one reader,
// so keys that differ in case are simply different.
func parseJSON(text []byte) (rawjson.Value, error) {
	c := rawjson.NewCursor(string(text))
	value := c.Skip()
	if c.Err() != nil || !jsontext.Value(text).IsValid() {
		return "", errNotJSON
	}
	return value, nil
}

// textOf copies a string's text, so that a cached claim does not pin its whole answer.
func textOf(value rawjson.Value) string { return strings.Clone(value.Text(new(rawjson.Arena))) }

// members returns none for a value that is no object.
func members(object rawjson.Value) map[string]rawjson.Value {
	byKey := map[string]rawjson.Value{}
	if c := object.Cursor(); c.Peek() == rawjson.Object {
		for key := range c.Members() {
			byKey[textOf(key)] = c.Skip()
		}
	}
	return byKey
}

// elements returns none for a value that is no array.
func elements(array rawjson.Value) (list []rawjson.Value) {
	if c := array.Cursor(); c.Peek() == rawjson.Array {
		for range c.Elements() {
			list = append(list, c.Skip())
		}
	}
	return list
}

// follow returns the value that a pointer leads to, or the empty Value.
func follow(value rawjson.Value, pointer rawjson.Pointer) rawjson.Value {
	for _, token := range pointer {
		if list, index := elements(value), rawjson.ArrayIndex(token); 0 <= index && index < len(list) {
			value = list[index]
		} else {
			value = members(value)[token]
		}
	}
	return value
}

// scalarText renders a string, a number or a boolean. Any other value gives "".
func scalarText(value rawjson.Value) string {
	switch value.Kind() {
	case rawjson.String:
		return textOf(value)
	case rawjson.Number, rawjson.Bool:
		return strings.Clone(string(value))
	}
	return ""
}
