package audit

import "strings"

// traits is a set of facts about a byte, or about a whole string. Its top bits
// are character classes. The rest are positions in the clues.
type traits uint64

const (
	alphanumeric traits = 1 << (63 - iota)
	idChar
	nameChar
	segmentChar // of a dotted name
	plainChar   // needs no escape in JSON
	tokenChar   // of a key or a bearer token
	base64Char  // of a part of a JWT
	awsKeyChar

	classes = ^(awsKeyChar - 1)
)

const (
	digits      = "0123456789"
	lowerCase   = "abcdefghijklmnopqrstuvwxyz"
	upperCase   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanums   = digits + lowerCase + upperCase
	base64Chars = alphanums + "-_="
)

// clues are short patterns, each a list of the bytes that every position may
// hold. A string that has none of them holds no credential.
var clues = [][]string{
	{"s", "k", "-"},
	{"g", "h", "pousr", "_"},
	{"x", "o", "x", "bpar", "-"},
	{"A", "KS", "I", "A"},
	{"-", "-", "bB"},        // -----BEGIN
	{"sS", "iI", "cC", " "}, // Basic
	{"rR", "eE", "rR", " "}, // Bearer
	strings.Fields(strings.Repeat(base64Chars+" ", jwtPart) + ". " + strings.Repeat(base64Chars+" ", 4)),
}

var byteTraits, clueStarts, clueEnds = buildTraits()

func buildTraits() (table [256]traits, starts, ends traits) {
	mark := func(t traits, chars string) {
		for i := range len(chars) {
			table[chars[i]] |= t
		}
	}
	mark(alphanumeric, alphanums)
	mark(idChar, alphanums+"._:@/+-=")
	mark(nameChar, alphanums+"._:-")
	mark(segmentChar, digits+lowerCase+"_")
	mark(plainChar, alphanums+" !#$%&'()*+,-./:;<=>?@[]^_`{|}~")
	mark(tokenChar, alphanums+"._-~+/=")
	mark(base64Char, base64Chars)
	mark(awsKeyChar, digits+upperCase)

	position := traits(1)
	for _, clue := range clues {
		starts |= position
		for _, chars := range clue {
			mark(position, chars)
			position <<= 1
		}
		ends |= position >> 1
		position <<= 1 // an unused bit, where a finished match dies out
	}
	return table, starts, ends
}

func is(c byte, class traits) bool { return byteTraits[c]&class != 0 }

// classify finds, in one pass, the classes that every byte of value belongs to
// and the clues that it holds. The clues are matched all at once by the
// shift-and method: a bit of partial is set while its clue matches up to it.
func classify[T string | []byte](value T) traits {
	var partial, seen traits
	shared, starts := classes, clueStarts
	for i := range len(value) {
		t := byteTraits[value[i]]
		partial = (partial<<1 + starts) & t
		seen |= partial
		shared &= t
	}
	return shared | seen
}

func (t traits) all(class traits) bool { return t&class != 0 }

func (t traits) suspect() bool { return t&clueEnds != 0 }
