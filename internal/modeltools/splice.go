package modeltools

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/rawjson"
)

// An edit maps a value to what replaces it, and the empty Value drops it. Edits
// nest: a container whose every entry was dropped is dropped in its turn.

// splice rebuilds a container as a cursor passes its entries. It copies nothing
// until an entry changes, and each byte once however many do.
type splice struct {
	start int
	// last is where the previous entry ends, and copied where out does.
	last, copied  int
	kept, dropped bool
	out           []byte
}

func newSplice(c *rawjson.Cursor) splice {
	return splice{start: c.Offset(), last: c.Offset() + 1, copied: c.Offset()}
}

// entry takes the edited form of the value that c has passed since valueStart.
func (s *splice) entry(c *rawjson.Cursor, valueStart int, edited rawjson.Value) {
	if c.Err() != nil {
		return
	}
	if edited == "" {
		s.replace(c, s.last, c.Offset(), "")
		s.dropped = true
	} else {
		if s.dropped && !s.kept {
			comma := s.last + strings.IndexByte(string(c.Since(s.last)), ',')
			s.replace(c, comma, comma+1, "")
		}
		if edited != c.Since(valueStart) {
			s.replace(c, valueStart, c.Offset(), edited)
		}
		s.kept = true
	}
	s.last = c.Offset()
}

func (s *splice) replace(c *rawjson.Cursor, start, end int, with rawjson.Value) {
	s.out = append(append(s.out, c.Since(s.copied)[:start-s.copied]...), with...)
	s.copied = end
}

func (s *splice) result(c *rawjson.Cursor) rawjson.Value {
	switch {
	case s.out == nil:
		return c.Since(s.start)
	case !s.kept:
		return ""
	}
	return rawjson.Value(s.out) + c.Since(s.copied)
}

// spliceMembers passes c's next value. If that is an object, edit must pass each member's value.
func spliceMembers(c *rawjson.Cursor, edit func(key rawjson.Value) rawjson.Value) rawjson.Value {
	if c.Peek() != rawjson.Object {
		return c.Skip()
	}
	s := newSplice(c)
	for key := range c.Members() {
		start := c.Offset()
		s.entry(c, start, edit(key))
	}
	return s.result(c)
}

// spliceElements passes c's next value. If that is an array, edit must pass each element.
func spliceElements(c *rawjson.Cursor, edit func() rawjson.Value) rawjson.Value {
	if c.Peek() != rawjson.Array {
		return c.Skip()
	}
	s := newSplice(c)
	for range c.Elements() {
		c.Peek()
		start := c.Offset()
		s.entry(c, start, edit())
	}
	return s.result(c)
}

// memberEdit is an edit of each member of an object.
type memberEdit func(key string, value rawjson.Value) rawjson.Value

func editMembers(object rawjson.Value, edit memberEdit) rawjson.Value {
	c := object.Cursor()
	return spliceMembers(&c, func(key rawjson.Value) rawjson.Value { return edit(textOf(key), c.Skip()) })
}

func editElements(array rawjson.Value, edit func(rawjson.Value) rawjson.Value) rawjson.Value {
	c := array.Cursor()
	return spliceElements(&c, func() rawjson.Value { return edit(c.Skip()) })
}

// editRequest is editMembers for a whole request, which is never dropped and
// keeps the white space around it.
func editRequest(request rawjson.Value, edit memberEdit) rawjson.Value {
	return inPlaceOf(request, editMembers(request, edit))
}

func inPlaceOf(request, edited rawjson.Value) rawjson.Value {
	sent := strings.TrimSpace(string(request))
	if string(edited) == sent {
		return request
	}
	start := strings.IndexByte(string(request), '{')
	return request[:start] + cmp.Or(edited, "{}") + request[start+len(sent):]
}

// without drops the members with any of the keys.
func without(keys ...string) memberEdit {
	return func(key string, value rawjson.Value) rawjson.Value {
		return unless(slices.Contains(keys, key), value)
	}
}

func unless(drop bool, value rawjson.Value) rawjson.Value {
	if drop {
		return ""
	}
	return value
}

// member returns an object's member, or nothing.
func member(object rawjson.Value, key string) rawjson.Value {
	if object.Kind() != rawjson.Object {
		return ""
	}
	value, _ := object.Member(key)
	return value
}

// textOf returns a string's text, and is empty for any other value.
func textOf(value rawjson.Value) string {
	if value.Kind() != rawjson.String {
		return ""
	}
	var arena rawjson.Arena
	return value.Text(&arena)
}

func textAt(object rawjson.Value, key string) string { return textOf(member(object, key)) }
