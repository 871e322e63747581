package rawjson

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
	"unsafe"
)

// Match is the set of things that a search for a key found. Greater values are worse.
type Match uint8

// Receivers disagree on an OtherCase or Repeated key: some fold case, some take
// the first of two and some the last.
const (
	Missing Match = 0
	Exact   Match = 1 << (iota - 1)
	OtherCase
	Repeated
)

// And returns the result of finding other in an object where m was found already.
func (m Match) And(other Match) Match {
	if m&other&Exact != 0 {
		m |= Repeated
	}
	return m | other
}

// MatchText compares a key's text with name.
func MatchText(key, name string) Match {
	switch {
	case key == name:
		return Exact
	case strings.EqualFold(key, name):
		return OtherCase
	}
	return Missing
}

// MatchIndex compares an element's index with the one wanted.
func MatchIndex(index, wanted int) Match {
	if index == wanted {
		return Exact
	}
	return Missing
}

// Matches compares a String with name.
func (v Value) Matches(name string) Match {
	contents := v.Contents()
	// Six bytes of escape can fold to one byte of name, as \u212a does to k.
	if len(contents) > 6*len(name) {
		return Missing
	}
	if strings.IndexByte(contents, '\\') < 0 {
		return MatchText(contents, name)
	}
	text := appendUnescaped(make([]byte, 0, 64), contents)
	return MatchText(unsafe.String(&text[0], len(text)), name)
}

// Member finds name in an Object. The value is meaningful only for Exact.
func (v Value) Member(name string) (value Value, found Match) {
	c := v.Cursor()
	for key := range c.Members() {
		member := c.Skip()
		if match := key.Matches(name); match != Missing {
			value, found = member, found.And(match)
		}
	}
	return value, found
}

var keySeed = maphash.MakeSeed()

// HasRepeats reports whether two keys are the same, in linear time.
func HasRepeats(keys []string) bool {
	const fewKeys = 32
	if len(keys) <= fewKeys {
		for i, key := range keys {
			if slices.Contains(keys[:i], key) {
				return true
			}
		}
		return false
	}
	// Holding positions takes a sixth of the memory of a map of the keys.
	table := make([]int32, 2<<bits.Len(uint(len(keys))))
	mask := uint64(len(table) - 1)
	for i, key := range keys {
		slot := maphash.String(keySeed, key) & mask
		for ; table[slot] != 0; slot = (slot + 1) & mask {
			if keys[table[slot]-1] == key {
				return true
			}
		}
		table[slot] = int32(i + 1)
	}
	return false
}
