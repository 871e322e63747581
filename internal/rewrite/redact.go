package rewrite

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rawjson"
)

// Mask is a span of the text to replace. Masks may overlap: the earliest then
// covers the others.
type Mask struct {
	Start, End int
	// With is the replacement: plain text for RedactText, and the contents of a
	// JSON string for RedactJSON.
	With string
}

// splicer copies a text to out, piece by piece.
type splicer struct {
	text string
	out  []byte
	done int
}

func (s *splicer) replace(start, end int, with string) {
	if s.done == 0 {
		s.out = slices.Grow(s.out, len(s.text)+len(with))
	}
	s.out = append(append(s.out, s.text[s.done:start]...), with...)
	s.done = end
}

func (s *splicer) finish() (out []byte, changed bool) {
	if s.done == 0 && len(s.out) == 0 {
		return s.out, false
	}
	return append(s.out, s.text[s.done:]...), true
}

// RedactText replaces the masks in text, reusing the memory of buf.
func RedactText(buf []byte, text string, masks []Mask) (out []byte, changed bool) {
	s := splicer{text: text, out: buf[:0]}
	for queue := inOrder(masks); len(queue) > 0; {
		var mask Mask
		mask, queue = takeMerged(queue)
		s.replace(mask.Start, mask.End, mask.With)
	}
	return s.finish()
}

// RedactJSON replaces the masks in well-formed JSON and keeps it well-formed. A
// mask is clipped to each string value that it covers and to whole escapes, a
// masked number becomes a string, and a key changes only for a mask wholly
// inside it.
func RedactJSON(buf []byte, text string, masks []Mask) (out []byte, changed bool) {
	r := jsonRedactor{text: text, out: buf[:0], waiting: inOrder(masks)}
	for leaf := range rawjson.Leaves(text) {
		switch {
		case r.open.End <= leaf.Start && len(r.waiting) == 0:
			return r.finish()
		case r.open.End <= leaf.Start && r.waiting[0].Start >= leaf.End:
		case leaf.IsKey:
			r.key(leaf.Start+1, leaf.End-1)
		case leaf.Kind == rawjson.String:
			r.value(leaf.Start+1, leaf.End-1, "")
		default:
			r.value(leaf.Start, leaf.End, `"`)
		}
	}
	return r.finish()
}

type jsonRedactor struct {
	splicer
	// waiting are the masks not yet reached, and open the merged one that has been.
	waiting []Mask
	open    Mask
}

func (r *jsonRedactor) key(start, end int) {
	var inside []Mask
	for ; len(r.waiting) > 0 && r.waiting[0].Start < end; r.waiting = r.waiting[1:] {
		if mask := r.waiting[0]; mask.Start >= start && mask.End <= end {
			inside = append(inside, mask)
		} else if mask.End > r.open.End {
			r.open = mask
		}
	}
	escapes := newClipper(r.text[:end], start)
	for len(inside) > 0 {
		var mask Mask
		mask, inside = takeMerged(inside)
		if from, to := escapes.clip(mask); from < to {
			r.replace(from, to, mask.With)
		}
	}
}

// value redacts a string's contents or a number, which gains quotes if it changes.
func (r *jsonRedactor) value(start, end int, quote string) {
	escapes := newClipper(r.text[:end], start)
	changed := false
	for {
		for ; len(r.waiting) > 0 && r.waiting[0].Start < min(r.open.End, end); r.waiting = r.waiting[1:] {
			r.open.End = max(r.open.End, r.waiting[0].End)
		}
		if from, to := escapes.clip(r.open); from < to {
			if !changed && quote != "" {
				r.replace(start, start, quote)
			}
			r.replace(from, to, r.open.With)
			changed = true
		}
		if len(r.waiting) == 0 || r.waiting[0].Start >= end {
			break
		}
		r.open, r.waiting = r.waiting[0], r.waiting[1:]
	}
	if changed && quote != "" {
		r.replace(end, end, quote)
	}
}

func inOrder(masks []Mask) []Mask {
	byStart := func(a, b Mask) int { return cmp.Compare(a.Start, b.Start) }
	if !slices.IsSortedFunc(masks, byStart) {
		slices.SortStableFunc(masks, byStart)
	}
	return masks
}

// takeMerged returns the first mask, grown over all that overlap it.
func takeMerged(masks []Mask) (merged Mask, rest []Mask) {
	for merged, rest = masks[0], masks[1:]; len(rest) > 0 && rest[0].Start < merged.End; rest = rest[1:] {
		merged.End = max(merged.End, rest[0].End)
	}
	return merged, rest
}

// clipper shrinks masks, given in order, to the whole escapes of one string.
type clipper struct {
	text  string // ends where the string's contents do
	start int
	// next is the first escape that ends after every offset asked about so far.
	next rawjson.Escape
}

func newClipper(text string, start int) clipper {
	return clipper{text: text, start: start, next: rawjson.Escape{Start: start, End: start}}
}

func (c *clipper) clip(mask Mask) (from, to int) {
	from, to = max(mask.Start, c.start), min(mask.End, len(c.text))
	if from < to && c.splits(from) {
		from = c.next.End
	}
	if from < to && c.splits(to) {
		to = c.next.Start
	}
	return from, to
}

func (c *clipper) splits(offset int) bool {
	for c.next.End <= offset {
		var found bool
		if c.next, found = rawjson.NextEscape(c.text, c.next.End); !found {
			c.next = rawjson.Escape{Start: len(c.text), End: len(c.text) + 1}
		}
	}
	return c.next.Start < offset
}

// AsSent moves masks from offsets in a string's unescaped text to offsets in
// the JSON text, where the string's contents stand from start to end.
func AsSent(masks []Mask, text string, start, end int) {
	offsets := make([]*int, 0, 2*len(masks))
	for i := range masks {
		offsets = append(offsets, &masks[i].Start, &masks[i].End)
	}
	slices.SortFunc(offsets, func(a, b *int) int { return cmp.Compare(*a, *b) })
	shift := start
	escape, found := rawjson.NextEscape(text[:end], start)
	for _, offset := range offsets {
		for found && escape.Start < *offset+shift {
			shift += escape.End - escape.Start - utf8.RuneLen(escape.Rune)
			escape, found = rawjson.NextEscape(text[:end], escape.End)
		}
		*offset += shift
	}
}
