package syntax

import "unicode/utf8"

// Look is a set of assertions about a position between two characters.
type Look uint32

// The assertions. Each one about words has an ASCII twin, for (?-u).
const (
	TextStart Look = 1 << iota
	TextEnd
	LineStart
	LineEnd
	LineStartCRLF
	LineEndCRLF
	WordBoundary
	NotWordBoundary
	WordStart
	WordEnd
	WordStartHalf
	WordEndHalf

	AllLooks = ^Look(0)

	asciiShift = 6 // from an assertion about words to its ASCII twin

	lineLooks        = LineStart | LineEnd | LineStartCRLF | LineEndCRLF
	unicodeWordLooks = WordBoundary | NotWordBoundary | WordStart | WordEnd | WordStartHalf | WordEndHalf
	wordLooks        = unicodeWordLooks | unicodeWordLooks<<asciiShift
)

// Kind is all that an assertion can tell about the character on one side of it.
type Kind uint8

// The kinds of character.
const (
	Edge Kind = iota // none: the text starts or ends here
	LineFeed
	CarriageReturn
	ASCIIWord
	UnicodeWord // a word character beyond ASCII
	Other
)

// KindOf returns the kind of r, or [Other] if no assertion in l tells it from that.
func (l Look) KindOf(r rune) Kind {
	switch {
	case l&lineLooks != 0 && r == '\n':
		return LineFeed
	case l&lineLooks != 0 && r == '\r':
		return CarriageReturn
	case l&wordLooks != 0 && asciiWord.Contains(r):
		return ASCIIWord
	case l&unicodeWordLooks != 0 && r >= utf8.RuneSelf && unicodeWord().Contains(r):
		return UnicodeWord
	}
	return Other
}

// Classes returns classes that between them separate all that [Look.KindOf] does.
func (l Look) Classes() []Class {
	var classes []Class
	if l&lineLooks != 0 {
		classes = append(classes, Single('\n'), Single('\r'))
	}
	if l&wordLooks != 0 {
		classes = append(classes, asciiWord)
	}
	if l&unicodeWordLooks != 0 {
		classes = append(classes, unicodeWord())
	}
	return classes
}

// Between returns the assertions that hold between characters of two kinds.
func Between(before, after Kind) Look {
	starts, ends := before == Edge || before == LineFeed, after == Edge || after == LineFeed
	insideCRLF := before == CarriageReturn && after == LineFeed
	return TextStart.when(before == Edge) |
		TextEnd.when(after == Edge) |
		LineStart.when(starts) |
		LineEnd.when(ends) |
		LineStartCRLF.when((starts || before == CarriageReturn) && !insideCRLF) |
		LineEndCRLF.when((ends || after == CarriageReturn) && !insideCRLF) |
		betweenWords(before.isWord(), after.isWord()) |
		betweenWords(before == ASCIIWord, after == ASCIIWord)<<asciiShift
}

func betweenWords(before, after bool) Look {
	return WordBoundary.when(before != after) |
		NotWordBoundary.when(before == after) |
		WordStart.when(!before && after) |
		WordEnd.when(before && !after) |
		WordStartHalf.when(!before) |
		WordEndHalf.when(!after)
}

func (k Kind) isWord() bool { return k == ASCIIWord || k == UnicodeWord }

func (l Look) when(holds bool) Look {
	if holds {
		return l
	}
	return 0
}
