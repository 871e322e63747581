package eval

import (
	"unsafe"

	"github.com/sluice/sluice/internal/rawjson"
)

// maxHeldValues bounds the memory that comparing a caller's set or record can take.
const maxHeldValues = 1 << 19

// inspection is what is known of one JSON set or record. An Env keeps it, so that
// a large value costs once for each request and not for each statement.
type inspection struct {
	text     textID
	readable bool
	// values counts all inside it, and nested those below its own elements.
	values, nested int

	digest Key
	// elements is a set's searchable form, or nil.
	elements *keySet
}

// textID identifies a text by where it lies.
type textID struct {
	start  *byte
	length int
}

// inspect returns what is known of a JSON value, which is valid until the next call.
func (e *Env) inspect(v Value) *inspection {
	id := textID{unsafe.StringData(v.s), len(v.s)}
	for i := range e.inspections {
		if e.inspections[i].text == id {
			return &e.inspections[i]
		}
	}
	found := inspection{text: id, readable: true}
	c := rawjson.Value(v.s).Cursor()
	found.count(&c, 0)
	e.inspections = append(e.inspections, found)
	return &e.inspections[len(e.inspections)-1]
}

func (in *inspection) count(c *rawjson.Cursor, depth int) {
	if in.values++; depth > 1 {
		in.nested++
	}
	switch c.Peek() {
	case rawjson.Array:
		for range c.Elements() {
			in.count(c, depth+1)
		}
	case rawjson.Object:
		for range c.Members() {
			in.count(c, depth+1)
		}
	case rawjson.Number:
		_, whole := c.Skip().Int()
		in.readable = in.readable && whole
	default:
		c.Skip()
	}
}

func (in *inspection) canBeHeld() bool { return in.readable && in.values <= maxHeldValues }

// isReadable reports whether a value that is no fault holds none either.
func (e *Env) isReadable(v Value) bool {
	if v.isJSON() {
		return e.inspect(v).readable
	}
	_, ok := e.keyOf(v)
	return ok
}

func (v Value) isJSON() bool { return v.kind >= KindSet && v.detail == nil }
