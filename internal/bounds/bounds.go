// Package bounds gives a call's arguments the shape in which tool policies see them.
package bounds

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/body"
	"github.com/sluice/sluice/internal/rawjson"
)

// The bounds on arguments.
const (
	maxLevels     = 6
	maxItems      = 64
	maxCharacters = 4096
)

// Bounded returns an object without what lies beyond the bounds or under a key that
// starts with __, and with each number that is no Long as a string. It reports
// whether it hid anything. Nulls are left to the reader.
func Bounded(object rawjson.Value) (bounded rawjson.Value, hid bool) {
	s := shaper{cursor: object.Cursor(), text: string(object), bounds: true}
	return s.shape(), s.hid
}

// Whole returns an object with each number that is no Long as a string.
func Whole(object rawjson.Value) rawjson.Value {
	s := shaper{cursor: object.Cursor(), text: string(object)}
	return s.shape()
}

// AreFlat reports whether the arguments are scalars that Bounded would leave as they are.
func AreFlat(arguments []body.Argument) bool {
	return len(arguments) <= maxItems && !slices.ContainsFunc(arguments, func(a body.Argument) bool {
		changes := a.Value.Kind() >= rawjson.Array || len(a.Value) > maxCharacters
		if a.Value.Kind() == rawjson.Number {
			_, isLong := a.Value.Int()
			changes = changes || !isLong
		}
		return changes || strings.HasPrefix(a.Name, "__")
	})
}

// shaper copies text only from the first change on, so usually not at all.
type shaper struct {
	cursor      rawjson.Cursor
	text        string
	bounds, hid bool
	out         []byte
	done        int
}

func (s *shaper) shape() rawjson.Value {
	if s.value(1); s.done == 0 {
		return rawjson.Value(s.text)
	}
	return rawjson.Value(append(s.out, s.text[s.done:]...))
}

// replace puts new text in place of the value just passed.
func (s *shaper) replace(old rawjson.Value, parts ...string) {
	end := s.cursor.Offset()
	s.out, s.done = append(s.out, s.text[s.done:end-len(old)]...), end
	for _, part := range parts {
		s.out = append(s.out, part...)
	}
}

func (s *shaper) value(level int) {
	items := 0
	switch s.cursor.Peek() {
	case rawjson.Object:
		for key := range s.cursor.Members() {
			s.item(level, &items, isReserved(key))
		}
	case rawjson.Array:
		for range s.cursor.Elements() {
			s.item(level, &items, false)
		}
	case rawjson.Number:
		number := s.cursor.Skip()
		if _, isLong := number.Int(); !isLong {
			s.cut(number, string(number), true)
		}
	case rawjson.String:
		text := s.cursor.Skip()
		s.cut(text, text.Contents(), false)
	default:
		s.cursor.Skip()
	}
}

// item passes a member or element. One that is dropped becomes null, which Cedar never sees.
func (s *shaper) item(level int, kept *int, reserved bool) {
	switch kind := s.cursor.Peek(); {
	case kind == rawjson.Null:
		s.cursor.Skip()
	case s.bounds && (reserved || *kept == maxItems || kind >= rawjson.Array && level == maxLevels):
		s.hid = true
		s.replace(s.cursor.Skip(), "null")
	default:
		*kept++
		s.value(level + 1)
	}
}

func isReserved(key rawjson.Value) bool {
	name := key.Contents()
	if strings.HasPrefix(name, `\`) || strings.HasPrefix(name, `_\`) {
		name = key.Text(new(rawjson.Arena))
	}
	return strings.HasPrefix(name, "__")
}

// cut makes a value into a string of those contents, shortened if they are too long.
func (s *shaper) cut(value rawjson.Value, contents string, changed bool) {
	if s.bounds && len(contents) > maxCharacters {
		end := 0
		for range maxCharacters {
			end += characterSize(contents[end:])
		}
		if end < len(contents) {
			contents, changed, s.hid = contents[:end], true, true
		}
	}
	if changed {
		s.replace(value, `"`, contents, `"`)
	}
}

func characterSize(contents string) int {
	if strings.HasPrefix(contents, `\`) {
		escape, _ := rawjson.NextEscape(contents, 0)
		return escape.End
	}
	_, size := utf8.DecodeRuneInString(contents)
	return size
}
