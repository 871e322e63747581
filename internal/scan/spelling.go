package scan

import (
	"math/bits"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rawjson"
)

// A form is a way to spell a character in bytes.
type form uint8

const (
	whole     form = iota // between characters
	backslash             // after the first byte of an escape
	hexDigits             // inside \uXXXX
	multibyte             // inside a UTF-8 sequence
	stray                 // between characters, after a backslash that must not start a short escape
)

// resolving marks a filter's thread that has resolved an escape, and so is in
// the resolved reading for good. Were it free to take the next escape as two
// characters, a quoted value that is one too short would raise a candidate.
const resolving thread = 1

const (
	firstSurrogate = 0xD800
	lastSurrogate  = 0xDFFF
)

// A spelling is how far a filter's thread is through the bytes of one character.
type spelling struct {
	form    form
	missing uint8 // hex digits or continuation bytes
	// settled says that the character is in the class however it ends. The
	// thread has moved on and value is dropped, so that such states coincide.
	settled bool
	value   rune // the bits so far
}

func spellingOf(t thread) spelling {
	return spelling{form(t >> 1 & 7), uint8(t >> 4 & 7), t>>7&1 != 0, rune(uint32(t) >> 8)}
}

func (s spelling) at(pc int32) thread {
	t := threadAt(pc) | thread(s.form)<<1 | thread(s.missing)<<4 | thread(s.value)<<8
	if s.settled {
		t |= 1 << 7
	}
	return t
}

// bitsPerByte is how much of the character each further byte gives.
func (s spelling) bitsPerByte() uint8 {
	if s.form == hexDigits {
		return 4
	}
	return 6
}

// A speller lets a program over characters read bytes. It follows every way
// that the bytes might spell a character, in either reading.
type speller struct {
	code []instruction
	next *config
	mark thread // resolving, or none
}

func (s speller) add(t thread) { s.next.threads = append(s.next.threads, t|s.mark) }

// begin gives the read at pc the first byte of a character.
func (s speller) begin(pc int32, b byte) {
	in := &s.code[pc]
	switch length := bits.LeadingZeros8(^b); {
	case b == '\\':
		s.add(spelling{form: backslash}.at(pc))
		if in.takes('\\') && s.mark == resolving {
			s.add(spelling{form: stray}.at(in.next))
		} else if in.takes('\\') {
			s.add(threadAt(in.next))
		}
	case b < utf8.RuneSelf:
		if in.takes(rune(b)) {
			s.add(threadAt(in.next))
		}
	case in.class.Contains(utf8.RuneError):
		// Any run of such bytes might be invalid, and so one U+FFFD.
		s.add(threadAt(pc))
		s.add(threadAt(in.next))
	case 2 <= length && length <= utf8.UTFMax && !in.class.IsASCII():
		s.narrow(pc, spelling{form: multibyte, missing: uint8(length - 1), value: rune(b & (0x7f >> length))})
	}
}

// resume gives a thread that is inside a character its next byte.
func (s speller) resume(pc int32, sp spelling, b byte) {
	if sp.form == backslash {
		s.mark = resolving
	}
	digit := rune(-1)
	switch {
	case sp.form == backslash && b == 'u':
		s.narrow(pc, spelling{form: hexDigits, missing: 4})
	case sp.form == backslash && rawjson.ShortEscape(b) != 0:
		s.narrow(pc, spelling{value: rawjson.ShortEscape(b)})
	case sp.form == hexDigits:
		digit = rawjson.HexDigit(b)
	case sp.form == multibyte && !utf8.RuneStart(b):
		digit = rune(b & 0x3f)
	}
	if digit < 0 {
		return
	}
	sp.missing--
	sp.value = sp.value<<sp.bitsPerByte() | digit
	if sp.settled {
		s.settle(pc, sp)
	} else {
		s.narrow(pc, sp)
	}
}

// narrow judges the read at pc by the characters that sp can still turn out to be.
func (s speller) narrow(pc int32, sp spelling) {
	in, open := &s.code[pc], sp.missing*sp.bitsPerByte()
	lo, hi := sp.value<<open, (sp.value+1)<<open-1
	maybeSurrogate := sp.form == hexDigits && lo <= lastSurrogate && hi >= firstSurrogate
	switch {
	case maybeSurrogate && lo >= firstSurrogate:
		// Any run of surrogates might be one character: a pair, or U+FFFD.
		if in.class.Overlaps(utf8.RuneError, unicode.MaxRune) {
			s.settle(pc, sp)
			s.settle(in.next, sp)
		}
	case maybeSurrogate:
		s.add(sp.at(pc))
	case in.class.Covers(lo, hi):
		s.settle(in.next, sp)
	case in.class.Overlaps(lo, hi):
		s.add(sp.at(pc))
	}
}

// settle adds a thread that is at pc once the rest of sp has passed.
func (s speller) settle(pc int32, sp spelling) {
	if sp.missing == 0 {
		s.add(threadAt(pc))
	} else {
		s.add(spelling{form: sp.form, missing: sp.missing, settled: true}.at(pc))
	}
}
