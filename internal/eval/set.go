package eval

import (
	"slices"

	"github.com/sluice/sluice/internal/rawjson"
)

// keySet is the elements of a set, by their keys: Cedar can ask whether a set
// holds a value, but can never take one out.
type keySet struct {
	list []Key
	// hashed holds the same keys once there are too many to compare in turn.
	hashed map[Key]bool
}

func (s *keySet) has(key Key) bool {
	if s.hashed != nil {
		return s.hashed[key]
	}
	return slices.Contains(s.list, key)
}

func (s *keySet) add(key Key) {
	const fewKeys = 16
	if s.has(key) {
		return
	}
	s.list = append(s.list, key)
	switch {
	case s.hashed != nil:
		s.hashed[key] = true
	case len(s.list) > fewKeys:
		s.hashed = map[Key]bool{}
		for _, key := range s.list {
			s.hashed[key] = true
		}
	}
}

var (
	errType       = Failed("an operand has the wrong type")
	errUnreadable = Failed("a set or record holds a value that cannot be read, or too many")
)

func makeSet(e *Env, elements []Value) Value {
	set := e.newDetail()
	for _, element := range elements {
		key, ok := e.keyOf(element)
		if !ok {
			return errUnreadable
		}
		set.elements.add(key)
	}
	return Value{kind: KindSet, detail: set}
}

// each visits a set's elements, and reports whether all could be read.
func (e *Env) each(set Value, visit func(Key)) bool {
	if set.isJSON() {
		if known := e.inspect(set); !known.readable || known.nested > maxHeldValues {
			return false
		}
		c := rawjson.Value(set.s).Cursor()
		e.eachOfJSON(&c, visit)
		return true
	}
	for _, key := range set.detail.elements.list {
		visit(key)
	}
	return true
}

// searchable returns a set in a form that answers many look-ups.
func (e *Env) searchable(set Value) (*keySet, bool) {
	if set.detail != nil {
		return &set.detail.elements, true
	}
	known := e.inspect(set)
	if known.elements == nil && known.canBeHeld() {
		known.elements = &e.newDetail().elements
		c := rawjson.Value(set.s).Cursor()
		e.eachOfJSON(&c, known.elements.add)
	}
	return known.elements, known.canBeHeld()
}

func equal(e *Env, a, b Value) Value {
	if a.kind != b.kind && e.isReadable(a) && e.isReadable(b) {
		return Bool(false)
	}
	keyA, okA := e.keyOf(a)
	keyB, okB := e.keyOf(b)
	if !okA || !okB {
		return errUnreadable
	}
	return Bool(keyA == keyB)
}

func contains(e *Env, set, element Value) Value {
	wanted, ok := e.keyOf(element)
	if ok && set.detail != nil {
		return Bool(set.detail.elements.has(wanted))
	}
	found := false
	if !ok || !e.each(set, func(key Key) { found = found || key == wanted }) {
		return errUnreadable
	}
	return Bool(found)
}

// overlap reports whether a holds some of b's elements, and whether it holds all.
func (e *Env) overlap(a, b Value) (some, all, ok bool) {
	keys, ok := e.searchable(a)
	all = true
	ok = ok && e.each(b, func(key Key) {
		held := keys.has(key)
		some, all = some || held, all && held
	})
	return some, all, ok
}

func containsAll(e *Env, a, b Value) Value {
	if _, all, ok := e.overlap(a, b); ok {
		return Bool(all)
	}
	return errUnreadable
}

func containsAny(e *Env, a, b Value) Value {
	if a.detail == nil {
		a, b = b, a // b may be searchable already
	}
	if some, _, ok := e.overlap(a, b); ok {
		return Bool(some)
	}
	return errUnreadable
}

func isEmpty(_ *Env, set Value) Value {
	if set.detail != nil {
		return Bool(len(set.detail.elements.list) == 0)
	}
	c := rawjson.Value(set.s).Cursor()
	for range c.Elements() {
		if c.Peek() != rawjson.Null {
			return Bool(false)
		}
		c.Skip()
	}
	return Bool(true)
}
