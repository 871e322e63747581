package pipeline

import (
	"slices"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/body"
	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/scan"
)

// annotator remembers what selectors found, so each field is read and scanned once.
type annotator struct {
	fields []field // by the selector's place
	used   []int
	// selected holds what the pointers into the JSON body led to, once resolved.
	selected    []rawjson.Selected
	flags       []eval.Field
	flagsListed bool
	scratch     scan.Scratch
}

// field is one selector's view of a request.
type field struct {
	read bool
	// values has several for a repeated header or an escaped query.
	values  []eval.Value
	scanned bool
	matched []int32
}

func (a *annotator) reset() {
	for _, place := range a.used {
		a.fields[place].forget()
	}
	clear(a.selected)
	a.used, a.selected, a.flags, a.flagsListed = a.used[:0], a.selected[:0], a.flags[:0], false
}

func (f *field) forget() {
	clear(f.values)
	*f = field{values: f.values[:0], matched: f.matched[:0]}
}

func (d *Decider) field(selector *compile.Selector) *field {
	a := &d.annotator
	if missing := len(d.snapshot.Selectors) - len(a.fields); missing > 0 {
		a.fields = append(a.fields, make([]field, missing)...)
	}
	f := &a.fields[selector.Place]
	if f.read && selector.From == compile.FromPath && f.values[0].Text() != d.path() {
		f.forget() // it was of another reading
	}
	if !f.read {
		f.values, f.read = d.appendValues(f.values, selector), true
		a.used = append(a.used, selector.Place)
	}
	return f
}

func (d *Decider) appendValues(dst []eval.Value, selector *compile.Selector) []eval.Value {
	var texts []string
	switch selector.From {
	case compile.FromJSON:
		return append(dst, d.selectJSON(selector))
	case compile.FromArgument:
		return append(dst, d.argument(selector.Name))
	case compile.FromHeader:
		texts = d.headerValues(make([]string, 0, 4), selector.Name)
	case compile.FromQuery:
		if d.request.Direct == nil {
			texts = d.queries().all()
		}
	case compile.FromBodyText:
		if texts = []string{d.body.Text}; d.body.Transcoded() {
			return append(dst, eval.String(d.body.Text), eval.String(d.body.Bytes))
		}
	case compile.FromHost:
		return append(dst, d.request.ofTarget(d.decision.Host))
	case compile.FromPath:
		return append(dst, d.request.ofTarget(d.path()))
	case compile.FromMethod:
		return append(dst, d.request.ofTarget(d.decision.Method))
	case compile.FromSubject:
		texts = []string{d.request.subject()}
	}
	for _, text := range texts {
		dst = append(dst, eval.String(text))
	}
	return dst
}

func (d *Decider) selectJSON(selector *compile.Selector) eval.Value {
	if d.body.Shape < body.JSON {
		return d.selectOutsideJSON(selector.Pointer)
	}
	selected := d.selected()[selector.Selected]
	return eval.FromMember(selected.Value, selected.Match, &d.body.Arena)
}

// selectOutsideJSON is what a pointer finds in a body that is not JSON.
func (d *Decider) selectOutsideJSON(pointer rawjson.Pointer) eval.Value {
	if d.body.Shape == body.Malformed && d.body.Mentions(pointer) {
		return eval.Failed("the key is in a body that is not well-formed JSON")
	}
	return eval.Absent()
}

func (d *Decider) selected() []rawjson.Selected {
	a := &d.annotator
	if len(a.selected) == 0 {
		a.selected = d.body.Select(&d.snapshot.Selection, a.selected)
	}
	return a.selected
}

// selectsRepeatedKey reports whether any selector points at a key that stands twice.
// A call has no such key, or it would have been refused already.
func (d *Decider) selectsRepeatedKey() bool {
	if d.body.Shape < body.JSON || d.body.IsCall || d.snapshot.Selection.Empty() {
		return false
	}
	return slices.ContainsFunc(d.selected(), func(s rawjson.Selected) bool { return s.Match >= rawjson.Repeated })
}

// matches returns the places of the selector's patterns that match the field.
func (d *Decider) matches(f *field, selector *compile.Selector) []int32 {
	if f.scanned {
		return f.matched
	}
	f.scanned = true
	scratch := &d.annotator.scratch
	if selector.From == compile.FromBodyText {
		f.matched = selector.Patterns.Match(scratch, f.matched, d.body.Text, viewOf(d.body.Text, d.body.Shape))
		// A byte-order mark may be false, or ignored by the receiver.
		if d.body.Bytes != d.body.Text {
			f.matched = selector.Patterns.Match(scratch, f.matched, d.body.Bytes, viewOf(d.body.Unmarked(), body.Other))
		}
		return f.matched
	}
	for _, value := range f.values {
		if value.Kind() == eval.KindString {
			f.matched = selector.Patterns.Match(scratch, f.matched, value.Text(), scan.Plain)
		}
	}
	return f.matched
}

// viewOf says whether detectors must also see a text with its JSON escapes resolved.
func viewOf(text string, shape body.Shape) scan.View {
	if shape != body.Other || body.HasEscapes(text) {
		return scan.JSON
	}
	return scan.Plain
}
