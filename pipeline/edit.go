package pipeline

import (
	"cmp"
	"errors"
	"slices"
	"unsafe"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/body"
	"github.com/sluice/sluice/internal/bufpool"
	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rewrite"
	"github.com/sluice/sluice/internal/scan"
)

var (
	errNotJSON     = errors.New("a patch needs a body that is one JSON value")
	errNoBody      = errors.New("a direct request has no body to edit")
	errFramed      = errors.New("an edit would break the body's aws-chunked frames")
	errNotText     = errors.New("the body is not text")
	errChangesCall = errors.New("the edits would change a call's method or tool name, or spoil the call")
)

// editBody applies the patches and then the redactions, unless a replacement overrides them.
func (d *Decider) editBody() (err error) {
	e := &d.effects
	switch {
	case len(e.patches)+len(e.redactions)+len(d.decision.Removed) == 0 && !d.decision.HasBody:
		return nil
	case d.request.Direct != nil:
		return errNoBody
	case d.decision.HasBody:
		d.decision.Patches = d.decision.Patches[:0]
		return nil
	case len(e.patches) > 0 && d.body.Shape != body.JSON:
		return errNotJSON
	case !d.body.IsText():
		return errNotText
	}
	text := cmp.Or(d.tools.filtered, d.body.Text)
	for _, patch := range e.patches {
		if text, err = patch.Apply(text); err != nil {
			return err
		}
	}
	edited, changed, err := d.redact(text)
	if err != nil || !changed && len(e.patches)+len(d.decision.Removed) == 0 {
		return err
	}
	if d.format.Framed() {
		return errFramed
	}
	if !changed {
		edited = unsafe.Slice(unsafe.StringData(text), len(text))
	}
	d.decision.HasBody, d.decision.Body = true, d.body.Encode(edited)
	return d.checkSameCall(edited)
}

// checkSameCall holds the edited body to being the call, or the plain request,
// that policy judged.
func (d *Decider) checkSameCall(edited []byte) error {
	after := &d.effects.edited
	defer after.Reset()
	if err := after.Read(edited, body.Format{}, 0); err != nil || after.IsCall != d.body.IsCall || after.Tool != d.body.Tool {
		return errChangesCall
	}
	return nil
}

// redact finds the masks of all redactions in the same text, so that none
// matches another's replacement or hides part of another's match.
func (d *Decider) redact(text string) (edited []byte, changed bool, err error) {
	e := &d.effects
	isJSON := d.body.Shape >= body.JSON
	e.masks = e.masks[:0]
	for i, redaction := range e.redactions {
		if slices.Contains(e.redactions[:i], redaction) {
			continue
		}
		earlier := len(e.masks)
		if err := d.findMasks(text, redaction); err != nil {
			return nil, false, err
		}
		if isJSON {
			e.masks = append(e.masks[:earlier], rewrite.Spare(e.masks[earlier:], text, redaction.Except, d.body.IsCall)...)
		}
	}
	if len(e.masks) == 0 {
		return nil, false, nil
	}
	e.output = bufpool.Get(len(text) + len(text)/8)
	if isJSON {
		edited, changed = rewrite.RedactJSON(*e.output, text, e.masks)
	} else {
		edited, changed = rewrite.RedactText(*e.output, text, e.masks)
	}
	return edited, changed, nil
}

func (d *Decider) findMasks(text string, redaction *compile.Redaction) error {
	if redaction.Selector.From != compile.FromBodyText {
		return d.findMasksInField(text, redaction)
	}
	// What matches only in the undecoded bytes would leave unredacted.
	if d.body.Transcoded() {
		before := len(d.effects.masks)
		if err := d.addMasks(d.body.Bytes, viewOf(d.body.Unmarked(), body.Other), redaction); err != nil || len(d.effects.masks) > before {
			return errNotText
		}
	}
	return d.addMasks(text, viewOf(text, d.body.Shape), redaction)
}

// findMasksInField looks in the one JSON string that a selector points at.
func (d *Decider) findMasksInField(text string, redaction *compile.Redaction) error {
	selector := redaction.Selector
	if values := d.field(selector).values; values[0].Kind() == eval.KindFailed {
		return rewrite.ErrAmbiguous
	}
	if d.body.Shape < body.JSON || selector.From == compile.FromArgument && !d.body.IsCall {
		return nil
	}
	start, end, err := rewrite.Locate(text, selector.Pointer)
	if errors.Is(err, rewrite.ErrMissing) || err == nil && text[start] != '"' {
		return nil
	} else if err != nil {
		return err
	}
	earlier := len(d.effects.masks)
	err = d.addMasks(rawjson.Value(text[start:end]).Text(&d.body.Arena), scan.Plain, redaction)
	rewrite.AsSent(d.effects.masks[earlier:], text, start+1, end-1)
	return err
}

func (d *Decider) addMasks(text string, view scan.View, redaction *compile.Redaction) (err error) {
	e := &d.effects
	with := redaction.With
	if d.body.Shape >= body.JSON {
		with = redaction.WithInJSON
	}
	e.spans, err = redaction.Selector.Patterns.Spans(&d.annotator.scratch, e.spans[:0], text, view, redaction.Patterns)
	for _, span := range e.spans {
		e.masks = append(e.masks, rewrite.Mask{Start: span.Start, End: span.End, With: with})
	}
	return err
}
