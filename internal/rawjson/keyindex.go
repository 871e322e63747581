package rawjson

import (
	"strings"
	"unicode"
)

// Fold returns the one spelling that all of a text's spellings in any case share.
func Fold(text string) string {
	return strings.Map(func(r rune) rune {
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		if 'A' <= least && least <= 'Z' {
			return unicode.ToLower(least) // most keys then need no copy
		}
		return least
	}, text)
}

// KeyIndex finds names among one list of keys. It compares them in turn until it
// has been asked so often that a map is cheaper. The zero KeyIndex is ready.
type KeyIndex struct {
	searches int
	byFolded map[string][]int32
}

// Find looks among count keys. The place is meaningful only for Exact.
func (x *KeyIndex) Find(name string, count int, key func(int) string) (place int, found Match) {
	const few = 32
	try := func(i int) {
		if match := MatchText(key(i), name); match != Missing {
			place, found = i, found.And(match)
		}
	}
	if x.searches++; count <= few || x.searches <= few {
		for i := range count {
			try(i)
		}
		return place, found
	}
	if x.byFolded == nil {
		x.byFolded = map[string][]int32{}
		for i := range count {
			// Two spellings are doubt enough, whichever is asked for.
			if folded := Fold(key(i)); len(x.byFolded[folded]) < 2 {
				x.byFolded[folded] = append(x.byFolded[folded], int32(i))
			}
		}
	}
	for _, i := range x.byFolded[Fold(name)] {
		try(int(i))
	}
	return place, found
}
