package eval

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/rawjson"
)

// Key is a value's identity: two values are equal if their keys are. A set or
// record is known by a digest, so comparing a caller's nested data takes one pass.
type Key struct {
	kind       Kind
	n          int64
	s          string
	entityType string
}

// ScalarKey returns the identity of a Bool, Long, String or entity.
func (v Value) ScalarKey() (Key, bool) {
	switch v.kind {
	case KindEntity:
		return Key{kind: v.kind, s: v.s, entityType: v.detail.entityType}, true
	case KindBool, KindLong, KindString:
		return Key{kind: v.kind, n: v.n, s: v.s}, true
	}
	return Key{}, false
}

// keyOf reports false for a fault, or a set or record that holds one.
func (e *Env) keyOf(v Value) (Key, bool) {
	switch {
	case v.kind == KindDecimal || v.kind == KindDatetime || v.kind == KindDuration:
		return Key{kind: v.kind, n: v.n}, true
	case v.kind == KindIP:
		return Key{kind: v.kind, s: v.detail.ip.String()}, true
	case v.kind < KindSet:
		return v.ScalarKey()
	case v.detail == nil:
		c := rawjson.Value(v.s).Cursor()
		return e.keyOfJSON(&c)
	case v.kind == KindSet:
		return digest(KindSet, slices.Clone(v.detail.elements.list)), true
	}
	var members []Key
	for _, name := range v.detail.attributes.Names(e) {
		attribute := v.detail.attributes.Attribute(e, name)
		if attribute.kind == KindAbsent {
			continue
		}
		key, ok := e.keyOf(attribute)
		if !ok {
			return Key{}, false
		}
		members = append(members, key.named(name))
	}
	return digest(KindRecord, members), true
}

// keyOfJSON passes one value that is not null.
func (e *Env) keyOfJSON(c *rawjson.Cursor) (Key, bool) {
	var parts []Key
	switch c.Peek() {
	case rawjson.Array:
		ok := e.eachOfJSON(c, func(key Key) { parts = append(parts, key) })
		return digest(KindSet, parts), ok
	case rawjson.Object:
		for name := range c.Members() {
			if c.Peek() == rawjson.Null {
				c.Skip()
				continue
			}
			key, ok := e.keyOfJSON(c)
			if !ok {
				return Key{}, false
			}
			parts = append(parts, key.named(name.Text(&e.arena)))
		}
		return digest(KindRecord, parts), true
	}
	return FromJSON(c.Skip(), &e.arena).ScalarKey()
}

func (e *Env) eachOfJSON(c *rawjson.Cursor, visit func(Key)) bool {
	for range c.Elements() {
		if c.Peek() == rawjson.Null {
			c.Skip()
			continue
		}
		key, ok := e.keyOfJSON(c)
		if !ok {
			return false
		}
		visit(key)
	}
	return true
}

// named returns the identity of a record's member. No type name holds a NUL.
func (k Key) named(name string) Key {
	k.entityType += "\x00" + name
	return k
}

// digest identifies parts without regard to their order or repeats.
func digest(kind Kind, parts []Key) Key {
	slices.SortFunc(parts, func(a, b Key) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.n, b.n), strings.Compare(a.s, b.s), strings.Compare(a.entityType, b.entityType))
	})
	var encoded []byte
	for _, part := range slices.Compact(parts) {
		encoded = binary.AppendVarint(append(encoded, byte(part.kind)), part.n)
		encoded = append(binary.AppendUvarint(encoded, uint64(len(part.s))), part.s...)
		encoded = append(binary.AppendUvarint(encoded, uint64(len(part.entityType))), part.entityType...)
	}
	sum := sha256.Sum256(encoded)
	return Key{kind: kind, s: string(sum[:])}
}

// KeyMap maps keys to values. The zero KeyMap is empty.
type KeyMap[V any] struct {
	// Keys in one map are nearly always strings, or entities of one type. Those
	// that differ from the first only in their text take Go's fast path for strings.
	textual Key
	byText  map[string]V
	others  map[Key]V
}

func (m *KeyMap[V]) isTextual(key Key) bool {
	return key.kind == m.textual.kind && key.n == m.textual.n && key.entityType == m.textual.entityType
}

// Get returns the key's value, or the zero value.
func (m *KeyMap[V]) Get(key Key) V {
	if m.isTextual(key) {
		return m.byText[key.s]
	}
	return m.others[key]
}

// Set gives the key a value.
func (m *KeyMap[V]) Set(key Key, value V) {
	if m.byText == nil {
		m.textual, m.byText = key, map[string]V{}
	}
	if m.isTextual(key) {
		m.byText[key.s] = value
		return
	}
	if m.others == nil {
		m.others = map[Key]V{}
	}
	m.others[key] = value
}
