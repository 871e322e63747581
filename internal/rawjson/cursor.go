package rawjson

import (
	"errors"
	"iter"
)

// MaxDepth is how many arrays and objects may enclose a value.
const MaxDepth = 512

// The faults that a Cursor can meet.
var (
	ErrSyntax  = errors.New("malformed JSON")
	ErrTooDeep = errors.New("JSON is nested too deeply")
)

// Cursor moves forward through JSON text, checking what it passes. After a
// fault it stands at the end, so loops finish and Err tells why.
type Cursor struct {
	text  string
	pos   int
	depth int
	err   error
}

// NewCursor returns a cursor at the start of text.
func NewCursor(text string) Cursor { return Cursor{text: text} }

// Cursor returns a cursor at the start of v.
func (v Value) Cursor() Cursor { return Cursor{text: string(v)} }

// Err returns the first fault met.
func (c *Cursor) Err() error { return c.err }

// Offset returns where the cursor stands: after Peek, at the start of a value;
// after Skip, just past it.
func (c *Cursor) Offset() int { return c.pos }

// Since returns the value that the cursor has passed since it stood at start.
func (c *Cursor) Since(start int) Value {
	if c.err != nil {
		return ""
	}
	return Value(c.text[start:c.pos])
}

// AtEnd reports whether only white space is left.
func (c *Cursor) AtEnd() bool {
	c.pos = skipSpace(c.text, c.pos)
	return c.pos == len(c.text)
}

// Peek returns the kind of the next value, judged by its first byte.
func (c *Cursor) Peek() Kind {
	if c.AtEnd() {
		return None
	}
	return kindByFirstByte[c.text[c.pos]]
}

// Skip passes the next value and returns it, or nothing after a fault.
func (c *Cursor) Skip() Value {
	start := skipSpace(c.text, c.pos)
	end := skipValue(c.text, start, MaxDepth-c.depth)
	if end < 0 {
		c.fail(end)
		return ""
	}
	c.pos = end
	return Value(c.text[start:end])
}

// Members yields the keys of the object that Peek has just seen. The loop's
// body must pass each key's value.
func (c *Cursor) Members() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for more := c.open('}'); more; more = c.next('}') {
			if key := c.key(); key == "" || !yield(key) {
				return
			}
		}
	}
}

// Elements yields the indexes of the array that Peek has just seen. The loop's
// body must pass each element.
func (c *Cursor) Elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, more := 0, c.open(']'); more; i, more = i+1, c.next(']') {
			if !yield(i) {
				return
			}
		}
	}
}

func (c *Cursor) open(closer byte) bool {
	if c.depth++; c.depth > MaxDepth {
		c.fail(tooDeep)
		return false
	}
	c.pos++
	return !c.close(closer)
}

func (c *Cursor) close(closer byte) bool {
	if c.AtEnd() || c.text[c.pos] != closer {
		return false
	}
	c.pos++
	c.depth--
	return true
}

func (c *Cursor) next(closer byte) bool {
	if !c.AtEnd() && c.text[c.pos] == ',' {
		c.pos++
		return true
	}
	if !c.close(closer) {
		c.fail(malformed)
	}
	return false
}

func (c *Cursor) key() Value {
	start := skipSpace(c.text, c.pos)
	end, value := skipKey(c.text, start)
	if value < 0 {
		c.fail(value)
		return ""
	}
	c.pos = value
	return Value(c.text[start:end])
}

func (c *Cursor) fail(fault int) {
	c.pos = len(c.text)
	switch {
	case c.err != nil:
	case fault == tooDeep:
		c.err = ErrTooDeep
	default:
		c.err = ErrSyntax
	}
}
