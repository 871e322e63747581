package scan

import (
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/scan/syntax"
)

// kinds is a set of [syntax.Kind].
type kinds uint8

const (
	atEdge       kinds = 1 << syntax.Edge
	anyCharacter       = (1<<(syntax.Other+1) - 1) &^ atEdge
	beyondASCII  kinds = 1<<syntax.UnicodeWord | 1<<syntax.Other
)

// A trail is what the filter remembers of the bytes behind it, to judge assertions.
type trail struct {
	last    kinds // what the last character is, in one reading or another
	escaped uint8 // the bytes so far of what may be an unfinished escape
}

// The origin's context is zero, and stands for the edge.
func trailOf(context uint32) trail { return trail{kinds(context) ^ atEdge, uint8(context >> 8)} }

func (t trail) context() uint32 { return uint32(t.last^atEdge) | uint32(t.escaped)<<8 }

// mayHoldBefore returns the assertions that hold between t and symbol in some reading.
func (t trail) mayHoldBefore(symbol int) (holds syntax.Look) {
	var ahead kinds
	switch {
	case symbol == endOfText:
		ahead = atEdge
	case symbol == '\\':
		ahead = anyCharacter
	case symbol >= utf8.RuneSelf:
		ahead = beyondASCII
	default:
		ahead = 1 << syntax.AllLooks.KindOf(rune(symbol))
	}
	for before := range syntax.Other + 1 {
		for after := range syntax.Other + 1 {
			if t.last>>before&1 != 0 && ahead>>after&1 != 0 {
				holds |= syntax.Between(before, after)
			}
		}
	}
	return holds
}

// after returns the trail that b leaves, keeping no more than looks can tell apart.
func (t trail) after(b byte, looks syntax.Look) trail {
	if b >= utf8.RuneSelf {
		return trail{last: beyondASCII}
	}
	next := trail{last: 1 << looks.KindOf(rune(b))}
	switch {
	case looks&^(syntax.TextStart|syntax.TextEnd) == 0:
	case b == '\\':
		next.escaped = 1
	case t.escaped == 1 && rawjson.ShortEscape(b) != 0:
		next.last |= 1 << looks.KindOf(rawjson.ShortEscape(b))
	case int(t.escaped) == rawjson.HexEscapeLen-1:
		next.last = anyCharacter
	case t.escaped == 1 && b == 'u', t.escaped > 1 && rawjson.HexDigit(b) >= 0:
		next.escaped = t.escaped + 1
	}
	return next
}
