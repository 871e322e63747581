// Package bufpool recycles byte buffers by size, without clearing them.
package bufpool

import (
	"math/bits"
	"sync"
)

// Each power of two is split in four classes, so a buffer wastes at most a fifth of itself.
const (
	smallestBits = 10
	largestBits  = 26
	splitBits    = 2
)

var classes [(largestBits-smallestBits)<<splitBits + 1]sync.Pool

// class returns the smallest class that holds size bytes, and its capacity.
func class(size int) (index, capacity int) {
	if size <= 1<<smallestBits {
		return 0, 1 << smallestBits
	}
	power := bits.Len(uint(size-1)) - 1
	steps := (size-1)>>(power-splitBits) + 1
	return (power-smallestBits-1)<<splitBits + steps, steps << (power - splitBits)
}

// Get returns a buffer of that length, holding whatever its last user left.
func Get(size int) *[]byte {
	index, capacity := class(size)
	if index < len(classes) {
		if buf, ok := classes[index].Get().(*[]byte); ok {
			*buf = (*buf)[:size]
			return buf
		}
	}
	return new(make([]byte, size, capacity))
}

// Put recycles a buffer that nothing refers to any more.
func Put(buf *[]byte) {
	if index, capacity := class(cap(*buf)); index < len(classes) && capacity == cap(*buf) {
		classes[index].Put(buf)
	}
}
