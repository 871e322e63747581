package eval

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strings"
	"unsafe"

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

// Hash returns a hash that equal keys share.
func (k Key) Hash(seed maphash.Seed) uint64 {
	if k.s == "" {
		return maphash.Comparable(seed, k.n)
	}
	return maphash.String(seed, k.s)
}

// StoredIn returns an equal key whose text, if it fits, is a copy in buf. Nothing
// may change buf afterwards.
func (k Key) StoredIn(buf []byte) Key {
	if len(k.s) <= len(buf) {
		k.s = unsafe.String(unsafe.SliceData(buf), copy(buf, k.s))
	}
	return k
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
	case v.isJSON():
		known := e.inspect(v)
		if known.digest.kind != v.kind && known.canBeHeld() {
			c := rawjson.Value(v.s).Cursor()
			known.digest = e.keyOfJSON(&c)
		}
		return known.digest, known.canBeHeld()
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

// keyOfJSON passes one readable value that is not null.
func (e *Env) keyOfJSON(c *rawjson.Cursor) Key {
	var parts []Key
	switch c.Peek() {
	case rawjson.Array:
		e.eachOfJSON(c, func(key Key) { parts = append(parts, key) })
		return digest(KindSet, parts)
	case rawjson.Object:
		for name := range c.Members() {
			if c.Peek() == rawjson.Null {
				c.Skip()
			} else {
				parts = append(parts, e.keyOfJSON(c).named(name.Text(&e.arena)))
			}
		}
		return digest(KindRecord, parts)
	}
	key, _ := FromJSON(c.Skip(), &e.arena).ScalarKey()
	return key
}

func (e *Env) eachOfJSON(c *rawjson.Cursor, visit func(Key)) {
	for range c.Elements() {
		if c.Peek() == rawjson.Null {
			c.Skip()
		} else {
			visit(e.keyOfJSON(c))
		}
	}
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
