package compile

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rewrite"
)

// Patch is one edit of a JSON body.
type Patch struct {
	Op      rewrite.Op
	Path    string
	Pointer rawjson.Pointer
	// Value is JSON text, unless it is an annotation's.
	Value Operand
}

// Redaction replaces what an annotation's patterns match in one field.
type Redaction struct {
	Selector *Selector
	Patterns []int32
	// With is the replacement, and WithInJSON its spelling inside a JSON string.
	With, WithInJSON string
	Except           []rawjson.Pointer
}

func (c *compiler) bodyEdits(effect *Effect, field bundle.Field[bundle.Body]) {
	spec := field.Value
	edits := len(spec.Patches.Value)+len(spec.Redact.Value) > 0
	switch {
	case spec.Replace.Given && edits:
		c.problems.Add(spec.Replace.Position, "replace cannot stand beside patches or redact", "replace discards the whole body; keep it or the others")
	case !spec.Replace.Given && !edits && !field.Faulty:
		c.problems.Add(field.Position, "body changes nothing", "give replace, patches or redact, or leave body out")
	}
	effect.Replaces, effect.Replacement = spec.Replace.Given, []byte(spec.Replace.Value)
	for _, patch := range spec.Patches.Value {
		effect.Patches = append(effect.Patches, c.patch(patch))
	}
	for _, redaction := range spec.Redact.Value {
		effect.Redactions = append(effect.Redactions, c.redactions(redaction)...)
	}
}

var patchOps = map[bundle.PatchOp]rewrite.Op{
	bundle.PatchAdd: rewrite.Add, bundle.PatchReplace: rewrite.Replace, bundle.PatchRemove: rewrite.Remove,
}

func (c *compiler) patch(spec bundle.Patch) Patch {
	patch := Patch{Op: patchOps[spec.Op.Value], Path: spec.Path.Value, Value: c.operand(string(spec.Value.Value), spec.Source)}
	if spec.Op.OK() {
		c.checkOperands(spec.Position, patch.Op == rewrite.Remove, spec.Value.Given, spec.Source.Given)
	}
	var ok bool
	switch patch.Pointer, ok = c.pointer(spec.Path); {
	case ok && patch.Op == rewrite.Remove && len(patch.Pointer) == 0:
		c.problems.Add(spec.Path.Position, "a patch cannot remove the whole body", `use replace: "" to empty it`)
	case namesTheCall(patch.Pointer):
		c.problems.Add(spec.Path.Position, fmt.Sprintf("a patch at %s would change a call's method or tool name", patch.Path), judgedAsSent)
	}
	return patch
}

const judgedAsSent = "policy judged the call as it was sent; edit under /params/arguments, or forbid the call"

func namesTheCall(pointer rawjson.Pointer) bool {
	return slices.Equal(pointer, rawjson.Pointer{"method"}) || slices.Equal(pointer, rawjson.Pointer{"params", "name"})
}

func (c *compiler) pointer(field bundle.Field[string]) (rawjson.Pointer, bool) {
	if !field.OK() {
		return nil, false
	}
	pointer, err := rawjson.ParsePointer(field.Value)
	if err != nil {
		c.problems.Add(field.Position, fmt.Sprintf("invalid path %q: %v", field.Value, err), "a tool's argument is at /params/arguments/NAME")
	}
	return pointer, err == nil
}

// redactions makes one Redaction for each field of the body that the annotation reads.
func (c *compiler) redactions(spec bundle.Redaction) []Redaction {
	with := spec.With.Or("[redacted]").Value
	quoted := rewrite.Quote(with)
	template := Redaction{With: with, WithInJSON: quoted[1 : len(quoted)-1]}
	for _, except := range spec.Except.Value {
		pointer, _ := c.pointer(except)
		template.Except = append(template.Except, pointer)
	}
	if !spec.Annotation.OK() {
		return nil
	}
	name, at := spec.Annotation.Value, spec.Annotation.Position
	place, ok := c.resolve(c.annotations, "annotation", name, at)
	if !ok {
		return nil
	}
	var redactions []Redaction
	tests := c.Annotations[place].Tests
	for _, test := range tests {
		if test.Op != Matches || !test.Selector.InBody() {
			continue
		}
		i := slices.IndexFunc(redactions, func(r Redaction) bool { return r.Selector == test.Selector })
		if i < 0 {
			template.Selector = test.Selector
			i, redactions = len(redactions), append(redactions, template)
		}
		redactions[i].Patterns = append(redactions[i].Patterns, test.Pattern)
	}
	switch {
	case len(redactions) == 0 && len(tests) > 0:
		c.problems.Add(at, fmt.Sprintf("annotation %q has no pattern on the body to redact", name), "give it a rule that matches text in body_text, body_json or args")
	case slices.ContainsFunc(redactions, func(r Redaction) bool { return namesTheCall(r.Selector.Pointer) }):
		c.problems.Add(at, fmt.Sprintf("redacting %q would change a call's method or tool name", name), judgedAsSent)
	}
	return redactions
}
