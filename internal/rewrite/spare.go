package rewrite

import (
	"sort"

	"github.com/sluice/sluice/internal/rawjson"
)

// Spare cuts out of masks what redaction must leave alone in well-formed JSON:
// the id of each JSON-RPC message, and the subtrees that except names, where
// the token * is any one key or index.
func Spare(masks []Mask, text string, except []rawjson.Pointer, isCall bool) []Mask {
	if len(masks) == 0 {
		return masks
	}
	s := sparer{cursor: rawjson.NewCursor(text), isCall: isCall}
	for !s.cursor.AtEnd() {
		s.value(except, 0, true)
	}
	if len(s.spared) == 0 {
		return masks
	}
	kept := make([]Mask, 0, len(masks))
	for _, mask := range masks {
		first := sort.Search(len(s.spared), func(i int) bool { return s.spared[i].end > mask.Start })
		for _, spared := range s.spared[first:] {
			if spared.start >= mask.End {
				break
			}
			if mask.Start < spared.start {
				kept = append(kept, Mask{mask.Start, spared.start, mask.With})
			}
			mask.Start = spared.end
		}
		if mask.Start < mask.End {
			kept = append(kept, mask)
		}
	}
	return kept
}

type extent struct{ start, end int }

// sparer lists the spared extents of a text, in order.
type sparer struct {
	cursor rawjson.Cursor
	isCall bool
	spared []extent
}

// value passes a value whose path agrees with the first depth tokens of each
// pointer. It may be a JSON-RPC message if only arrays enclose it.
func (s *sparer) value(pointers []rawjson.Pointer, depth int, mayBeMessage bool) {
	for _, pointer := range pointers {
		if len(pointer) == depth {
			s.spareNext()
			return
		}
	}
	switch kind := s.cursor.Peek(); {
	case len(pointers) == 0 && !mayBeMessage:
		s.cursor.Skip()
	case kind == rawjson.Object:
		s.object(pointers, depth, mayBeMessage)
	case kind == rawjson.Array:
		for i := range s.cursor.Elements() {
			s.value(following(pointers, depth, func(token string) bool { return rawjson.ArrayIndex(token) == i }), depth+1, mayBeMessage)
		}
	default:
		s.cursor.Skip()
	}
}

func (s *sparer) object(pointers []rawjson.Pointer, depth int, mayBeMessage bool) {
	// Telling a message takes a pass of its own, so that waits for the first id.
	whole, isMessage := s.cursor, mayBeMessage && s.isCall
	for key := range s.cursor.Members() {
		// An id is a string or a number. Anything else there would be a hiding place.
		if mayBeMessage && s.cursor.Peek() <= rawjson.String && key.Matches("id") == rawjson.Exact {
			if isMessage = isMessage || hasMember(whole, "jsonrpc"); isMessage {
				s.spareNext()
				continue
			}
			mayBeMessage = false
		}
		s.value(following(pointers, depth, func(token string) bool { return key.Matches(token) == rawjson.Exact }), depth+1, false)
	}
}

func (s *sparer) spareNext() {
	value := s.cursor.Skip()
	s.spared = append(s.spared, extent{s.cursor.Offset() - len(value), s.cursor.Offset()})
}

// hasMember looks ahead with a copy of the cursor.
func hasMember(c rawjson.Cursor, name string) bool {
	for key := range c.Members() {
		if key.Matches(name) == rawjson.Exact {
			return true
		}
		c.Skip()
	}
	return false
}

// following returns the pointers whose token at depth names the next step.
func following(pointers []rawjson.Pointer, depth int, names func(token string) bool) []rawjson.Pointer {
	var kept []rawjson.Pointer
	for i, pointer := range pointers {
		switch {
		case pointer[depth] != "*" && !names(pointer[depth]):
		case kept == nil:
			kept = pointers[i : i+1 : i+1]
		default:
			kept = append(kept, pointer)
		}
	}
	return kept
}
