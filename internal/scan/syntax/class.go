package syntax

import (
	"cmp"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Range is the characters from Lo to Hi, both included.
type Range struct{ Lo, Hi rune }

// Class is a set of characters: ranges in order that neither overlap nor touch.
// It is never changed once made.
type Class []Range

// Single returns the class that holds r alone.
func Single(r rune) Class { return Class{{r, r}} }

// Contains reports whether r is in c.
func (c Class) Contains(r rune) bool { return c.Overlaps(r, r) }

// Overlaps reports whether any character from lo to hi is in c.
func (c Class) Overlaps(lo, hi rune) bool {
	i := c.search(lo)
	return i < len(c) && c[i].Lo <= hi
}

// Covers reports whether every character from lo to hi is in c.
func (c Class) Covers(lo, hi rune) bool {
	i := c.search(lo)
	return i < len(c) && c[i].Lo <= lo && hi <= c[i].Hi
}

// IsASCII reports whether c holds nothing beyond ASCII.
func (c Class) IsASCII() bool { return len(c) == 0 || c[len(c)-1].Hi < utf8.RuneSelf }

// ASCII yields the ASCII characters in c.
func (c Class) ASCII(yield func(rune) bool) {
	for _, span := range c {
		for r := span.Lo; r <= span.Hi; r++ {
			if r >= utf8.RuneSelf || !yield(r) {
				return
			}
		}
	}
}

// search returns the index of the first range that ends at or after r.
func (c Class) search(r rune) int {
	i, _ := slices.BinarySearchFunc(c, r, func(x Range, r rune) int { return int(x.Hi - r) })
	return i
}

// classOf makes a class of any ranges, in their own storage.
func classOf(ranges []Range) Class {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Lo, b.Lo) })
	c := ranges[:0]
	for _, r := range ranges {
		if last := len(c) - 1; last >= 0 && r.Lo <= c[last].Hi+1 {
			c[last].Hi = max(c[last].Hi, r.Hi)
		} else {
			c = append(c, r)
		}
	}
	return c
}

func union(classes ...Class) Class { return classOf(slices.Concat(classes...)) }

func (c Class) complement() Class {
	var gaps Class
	next := rune(0)
	for _, r := range c {
		if next < r.Lo {
			gaps = append(gaps, Range{next, r.Lo - 1})
		}
		next = r.Hi + 1
	}
	if next <= unicode.MaxRune {
		gaps = append(gaps, Range{next, unicode.MaxRune})
	}
	return gaps
}

func (c Class) minus(d Class) Class { return union(c.complement(), d).complement() }

func (c Class) intersect(d Class) Class { return c.minus(d.complement()) }

func (c Class) symmetricDifference(d Class) Class { return union(c.minus(d), d.minus(c)) }

// fold adds to c every other case of its characters, by simple case folding.
func (c Class) fold() Class {
	folded := slices.Clone(c)
	cased := casedRunes()
	for _, r := range c {
		i, _ := slices.BinarySearch(cased, r.Lo)
		for ; i < len(cased) && cased[i] <= r.Hi; i++ {
			for other := unicode.SimpleFold(cased[i]); other != cased[i]; other = unicode.SimpleFold(other) {
				if other < r.Lo || other > r.Hi {
					folded = append(folded, Range{other, other})
				}
			}
		}
	}
	return classOf(folded)
}

// casedRunes lists, in order, the characters that have another case.
var casedRunes = sync.OnceValue(func() []rune {
	var cased []rune
	for r := range rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi + 1) {
		if unicode.SimpleFold(r) != r {
			cased = append(cased, r)
		}
	}
	return cased
})
