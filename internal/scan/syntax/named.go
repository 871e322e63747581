package syntax

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

var (
	anyRune   = Class{{0, unicode.MaxRune}}
	anyASCII  = Class{{0, unicode.MaxASCII}}
	asciiWord = Class{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}

	unicodeDigit = lazyClass(unicode.Nd)
	unicodeSpace = lazyClass(unicode.White_Space)
	alphabetic   = lazyClass(unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Lowercase, unicode.Other_Uppercase)
	unicodeWord  = sync.OnceValue(func() Class {
		return union(alphabetic(), lazyClass(unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control)())
	})
)

var posixClasses = map[string]Class{
	"alnum":  {{'0', '9'}, {'A', 'Z'}, {'a', 'z'}},
	"alpha":  {{'A', 'Z'}, {'a', 'z'}},
	"ascii":  anyASCII,
	"blank":  {{'\t', '\t'}, {' ', ' '}},
	"cntrl":  {{0, 0x1f}, {0x7f, 0x7f}},
	"digit":  {{'0', '9'}},
	"graph":  {{'!', '~'}},
	"lower":  {{'a', 'z'}},
	"print":  {{' ', '~'}},
	"punct":  {{'!', '/'}, {':', '@'}, {'[', '`'}, {'{', '~'}},
	"space":  {{'\t', '\r'}, {' ', ' '}},
	"upper":  {{'A', 'Z'}},
	"word":   asciiWord,
	"xdigit": {{'0', '9'}, {'A', 'F'}, {'a', 'f'}},
}

// perlClass returns the class of \d, \s or \w.
func perlClass(letter rune, isUnicode bool) Class {
	name, wide := "word", unicodeWord
	switch letter {
	case 'd':
		name, wide = "digit", unicodeDigit
	case 's':
		name, wide = "space", unicodeSpace
	}
	if isUnicode {
		return wide()
	}
	return posixClasses[name]
}

// classIndex finds classes by loose name.
type classIndex map[string]func() Class

func (x classIndex) add(class func() Class, names ...string) {
	for _, name := range names {
		x[looseName(name)] = class
	}
}

var categories = sync.OnceValue(func() classIndex {
	x := classIndex{}
	for name, table := range unicode.Categories {
		if table != unicode.Cs { // surrogates are not characters
			x.add(lazyClass(table), name)
		}
	}
	for alias, name := range unicode.CategoryAliases {
		x.add(x[looseName(name)], alias)
	}
	x.add(func() Class { return anyRune }, "Any")
	x.add(func() Class { return anyASCII }, "ASCII")
	x.add(func() Class { return lazyClass(unicode.Cn)().complement() }, "Assigned")
	return x
})

var scripts = sync.OnceValue(func() classIndex {
	x := classIndex{}
	for name, table := range unicode.Scripts {
		x.add(lazyClass(table), name)
	}
	return x
})

// properties holds the binary properties that Go has a table for, and those
// that Unicode derives as a union of such tables.
var properties = sync.OnceValue(func() classIndex {
	x := classIndex{}
	for name, table := range unicode.Properties {
		x.add(lazyClass(table), name)
	}
	x.add(unicodeSpace, "WSpace", "space")
	x.add(lazyClass(unicode.Hex_Digit), "Hex")
	x.add(lazyClass(unicode.ASCII_Hex_Digit), "AHex")
	x.add(lazyClass(unicode.Ideographic), "Ideo")
	x.add(alphabetic, "Alphabetic", "Alpha")
	x.add(lazyClass(unicode.Ll, unicode.Other_Lowercase), "Lowercase", "Lower")
	x.add(lazyClass(unicode.Lu, unicode.Other_Uppercase), "Uppercase", "Upper")
	x.add(lazyClass(unicode.LC, unicode.Other_Lowercase, unicode.Other_Uppercase), "Cased")
	x.add(lazyClass(unicode.Sm, unicode.Other_Math), "Math")
	x.add(lazyClass(unicode.Me, unicode.Mn, unicode.Other_Grapheme_Extend), "Grapheme_Extend", "Gr_Ext")
	return x
})

// unicodeClass resolves what stands between the braces of \p{...}.
func unicodeClass(query string) (class Class, negated, ok bool) {
	indexes, name := []classIndex{properties(), categories(), scripts()}, query
	for _, operator := range []string{"!=", ":", "="} {
		if property, value, found := strings.Cut(query, operator); found {
			indexes, name, negated = []classIndex{valuesOf(property)}, value, operator == "!="
			break
		}
	}
	for _, index := range indexes {
		if build := index[looseName(name)]; build != nil {
			return build(), negated, true
		}
	}
	return nil, false, false
}

func valuesOf(property string) classIndex {
	switch looseName(property) {
	case "gc", "generalcategory":
		return categories()
	case "sc", "script":
		return scripts()
	}
	return nil
}

// looseName drops what Unicode says to ignore in a name (UAX44-LM3).
func looseName(name string) string {
	prefixed := len(name) >= 2 && strings.EqualFold(name[:2], "is")
	loose := strings.Map(func(r rune) rune {
		if r == ' ' || r == '_' || r == '-' || r >= utf8.RuneSelf {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
	if prefixed && loose != "isc" { // "isc" is a property of its own, not "is" and the category C
		return loose[2:]
	}
	return loose
}

// lazyClass returns the union of tables, worked out on first use.
func lazyClass(tables ...*unicode.RangeTable) func() Class {
	return sync.OnceValue(func() Class {
		var ranges []Range
		for _, table := range tables {
			for _, r := range table.R16 {
				ranges = appendStrided(ranges, rune(r.Lo), rune(r.Hi), rune(r.Stride))
			}
			for _, r := range table.R32 {
				ranges = appendStrided(ranges, rune(r.Lo), rune(r.Hi), rune(r.Stride))
			}
		}
		return classOf(ranges)
	})
}

func appendStrided(ranges []Range, lo, hi, stride rune) []Range {
	if stride == 1 {
		return append(ranges, Range{lo, hi})
	}
	for r := lo; r <= hi; r += stride {
		ranges = append(ranges, Range{r, r})
	}
	return ranges
}
