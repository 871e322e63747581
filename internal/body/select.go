package body

import (
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/rawjson"
)

// Select resolves pointers in the first value of a body that is JSON or a
// Sequence, reusing the memory of buf. A pointer that also leads somewhere in a
// later value is in doubt, as if its key stood in another case.
func (b *Body) Select(selection *rawjson.Selection, buf []rawjson.Selected) []rawjson.Selected {
	c := rawjson.NewCursor(b.Text)
	results := selection.Resolve(&c, buf)
	selection.Doubt(&c, results)
	return results
}

// Mentions reports whether a lenient parser might follow the pointer through a
// Malformed body: each of its keys stands before a colon, quoted or not.
func (b *Body) Mentions(pointer rawjson.Pointer) bool {
	if b.folded == "" {
		b.folded = rawjson.Fold(b.Arena.Unescape(b.Text))
	}
	for _, token := range pointer {
		if rawjson.ArrayIndex(token) < 0 && !holdsKey(b.folded, rawjson.Fold(token)) {
			return false
		}
	}
	return len(pointer) > 0
}

// holdsKey looks back from each colon, and from each slash, which may open a
// comment between a key and its colon.
func holdsKey(text, key string) bool {
	if end := strings.IndexAny(key, ":/"); end >= 0 {
		key = key[:end]
	}
	key = strings.TrimRightFunc(key, isKeyEnd)
	for {
		end := strings.IndexAny(text, ":/")
		if end < 0 {
			return false
		}
		if strings.HasSuffix(strings.TrimRightFunc(text[:end], isKeyEnd), key) {
			return true
		}
		text = text[end+1:]
	}
}

func isKeyEnd(r rune) bool { return r == '"' || r == '\'' || unicode.IsSpace(r) }

// Method returns the JSON-RPC method of a body that is one message, or "" if it
// has none. It is not certain where receivers could find another.
func (b *Body) Method() (method string, certain bool) {
	switch {
	case b.IsCall:
		return toolsCall, true
	case b.Shape < JSON:
		return "", b.Shape == Other || !b.Mentions(rawjson.Pointer{"method"})
	}
	found := rawjson.Missing
	if b.Shape == Sequence || opening(b.Text) != '{' {
		found = rawjson.Exact // so that any method counts as a second one
	}
	for c := rawjson.NewCursor(b.Text); !c.AtEnd(); {
		doubtful := anyMethod(&c, func(key rawjson.Match, value rawjson.Value) bool {
			if value.Kind() == rawjson.String {
				method = value.Text(&b.Arena)
			}
			found = found.And(key)
			return found != rawjson.Exact
		})
		if doubtful {
			return "", false
		}
	}
	return method, true
}
