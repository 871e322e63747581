// Package rewrite edits a body by splicing, so that every byte it does not mean
// to change stays as it was sent.
package rewrite

import (
	"encoding/json/jsontext"
	"errors"
	"strings"

	"github.com/sluice/sluice/internal/rawjson"
)

// The reasons for which a pointer leads nowhere.
var (
	ErrMissing   = errors.New("nothing is at that path")
	ErrAmbiguous = errors.New("a key on that path is repeated or spelt in another case")
)

// Op is an RFC 6902 operation.
type Op uint8

// The operations.
const (
	Add Op = iota
	Replace
	Remove
)

// String returns the operation's name in RFC 6902.
func (op Op) String() string { return [...]string{"add", "replace", "remove"}[op] }

// Patch is one RFC 6902 edit.
type Patch struct {
	Op   Op
	Path rawjson.Pointer
	// Value is JSON text. Remove has none.
	Value string
}

// Apply returns the edited text, which must be one JSON value.
func (p Patch) Apply(text string) (string, error) {
	if len(p.Path) == 0 {
		if p.Op == Remove {
			return "", ErrMissing
		}
		return p.Value, nil
	}
	token := p.Path[len(p.Path)-1]
	start, end, err := Locate(text, p.Path[:len(p.Path)-1])
	if err != nil {
		return "", err
	}
	e, err := findEntry(text[:end], start, token)
	switch inArray := text[start] == '['; {
	case err == nil && p.Op == Remove:
		return e.removed(text), nil
	case err == nil && p.Op == Add && inArray:
		return text[:e.start] + p.Value + "," + text[e.start:], nil
	case err == nil:
		return text[:e.start] + p.Value + text[e.end:], nil
	case p.Op != Add || !errors.Is(err, ErrMissing):
	case inArray && (token == "-" || rawjson.ArrayIndex(token) == e.siblings):
		return e.appended(text, p.Value), nil
	case text[start] == '{':
		return e.appended(text, Quote(token)+":"+p.Value), nil
	}
	return "", err
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 becomes U+FFFD
	return string(quoted)
}

// Locate returns where the value that a pointer names stands in the text's first value.
func Locate(text string, pointer rawjson.Pointer) (start, end int, err error) {
	c := rawjson.NewCursor(text)
	value := c.Skip()
	if c.Err() != nil {
		return 0, 0, c.Err()
	}
	e := entry{start: c.Offset() - len(value), end: c.Offset()}
	for _, token := range pointer {
		if e, err = findEntry(text[:e.end], e.start, token); err != nil {
			return 0, 0, err
		}
	}
	return e.start, e.end, nil
}

// entry is a member's value or an element, and its surroundings.
type entry struct {
	start, end int
	// before and last are the ends of the previous entry and of the container's
	// last one, or of its opening bracket when there is none.
	before, last int
	position     int
	siblings     int
}

// findEntry looks in the container that starts at base and ends text.
func findEntry(text string, base int, token string) (entry, error) {
	e := entry{last: base + 1}
	found := rawjson.Missing
	c := rawjson.NewCursor(text[base:])
	pass := func(match rawjson.Match) {
		value := c.Skip()
		end := base + c.Offset()
		if found = found.And(match); match == rawjson.Exact {
			e.start, e.end, e.before, e.position = end-len(value), end, e.last, e.siblings
		}
		e.last = end
		e.siblings++
	}
	switch c.Peek() {
	case rawjson.Object:
		for key := range c.Members() {
			pass(key.Matches(token))
		}
	case rawjson.Array:
		wanted := rawjson.ArrayIndex(token)
		for i := range c.Elements() {
			pass(rawjson.MatchIndex(i, wanted))
		}
	}
	switch found {
	case rawjson.Exact:
		return e, nil
	case rawjson.Missing:
		return e, ErrMissing
	}
	return e, ErrAmbiguous
}

// removed drops the entry with the comma before it, or after it if it is the first.
func (e entry) removed(text string) string {
	rest := text[e.end:]
	if e.position == 0 && e.siblings > 1 {
		_, rest, _ = strings.Cut(rest, ",")
	}
	return text[:e.before] + rest
}

func (e entry) appended(text, added string) string {
	if e.siblings > 0 {
		added = "," + added
	}
	return text[:e.last] + added + text[e.last:]
}
