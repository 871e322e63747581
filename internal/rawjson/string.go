package rawjson

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// skipString passes the string whose opening quote is at i.
func skipString(text string, i int) int {
	// Keys and most values end within a few words, too soon for vectors to pay.
	const short = 16
	start := i
	for i++; i < len(text); {
		if hasVectors && i-start > short {
			i = skipContents(text, i)
		}
		if i+8 <= len(text) {
			special := specialBytes(binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(text[i:]), 8)))
			if special == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(special) / 8
		} else if i == len(text) {
			break
		}
		switch c := text[i]; {
		case c == '"':
			return i + 1
		case c == '\\':
			_, size := EscapeAt(text[i:])
			if size == 0 {
				return malformed
			}
			i += size
		case c < ' ':
			return malformed
		default:
			i++
		}
	}
	return malformed
}

// specialBytes sets the top bit of the word's first quote, backslash or control
// byte. Higher bits mean nothing.
func specialBytes(word uint64) uint64 {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	quote, backslash := word^(ones*'"'), word^(ones*'\\')
	return ((quote - ones) | (backslash - ones) | (word - ones*' ')) &^ word & tops
}
