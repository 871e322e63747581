package index

import (
	"hash/maphash"
	"math/bits"

	"github.com/sluice/sluice/internal/eval"
)

// table finds a branch's child by value. In a large bundle its memory is cold, and
// a Go map would wait in turn for a group, a key's text and a node. Here the slots
// are small enough to stay warm, and the rest of each child lies together.
type table struct {
	// slots is open-addressed. Each holds a byte of hash and a child's place plus one.
	slots    []uint32
	children []valueChild
}

type valueChild struct {
	key  eval.Key
	text [32]byte // backs the key's text, if that fits
	node node
}

const tagBits = 8

var seed = maphash.MakeSeed()

func newTable(size int) table {
	return table{slots: make([]uint32, 2<<bits.Len(uint(size))), children: make([]valueChild, 0, size)}
}

// add returns the empty node of a new key. It may be called as often as newTable was told.
func (t *table) add(key eval.Key) *node {
	t.children = t.children[:len(t.children)+1]
	child := &t.children[len(t.children)-1]
	child.key = key.StoredIn(child.text[:])
	at, tag := t.locate(key)
	for t.slots[at] != 0 {
		at = (at + 1) & (len(t.slots) - 1)
	}
	t.slots[at] = uint32(len(t.children))<<tagBits | tag
	return &child.node
}

func (t *table) find(key eval.Key) *node {
	if len(t.children) == 0 {
		return nil
	}
	for at, tag := t.locate(key); t.slots[at] != 0; at = (at + 1) & (len(t.slots) - 1) {
		if slot := t.slots[at]; slot%(1<<tagBits) == tag && t.children[slot>>tagBits-1].key == key {
			return &t.children[slot>>tagBits-1].node
		}
	}
	return nil
}

func (t *table) locate(key eval.Key) (at int, tag uint32) {
	hash := key.Hash(seed)
	return int(hash>>tagBits) & (len(t.slots) - 1), uint32(hash % (1 << tagBits))
}
