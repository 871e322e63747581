package compile

import (
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/eval"
)

// Effect is a compiled PolicyEffect.
type Effect struct {
	Verdict bundle.Verdict
	// Replacement is the new body, if Replaces.
	Replaces    bool
	Replacement []byte
	Patches     []Patch
	Redactions  []Redaction
	Headers     []HeaderEdit
	Finding     *Finding
}

// Operand is text that the author wrote, or else the value of an annotation.
type Operand struct {
	// Text is the source as written when Annotation is set.
	Text       string
	Annotation *eval.Input
}

// HeaderEdit is one change to the request's headers.
type HeaderEdit struct {
	Action bundle.HeaderAction
	Name   string
	Value  Operand
}

// Finding is a compiled PolicyFinding, or an effect's own.
type Finding struct {
	Type          string
	Label         Operand
	Severity      bundle.Severity
	Confidence    uint8
	HasConfidence bool
}

func (c *compiler) effect(spec *bundle.Effect) *Effect {
	effect := &Effect{Verdict: spec.Verdict.Value}
	if spec.Body.Given {
		c.bodyEdits(effect, spec.Body)
	}
	for _, header := range spec.Headers.Value {
		effect.Headers = append(effect.Headers, c.headerEdit(header))
	}
	if spec.FindingName.OK() {
		effect.Finding, _ = c.resolve(c.findings, "PolicyFinding", spec.FindingName.Value, spec.FindingName.Position)
	} else if spec.InlineFinding.Given {
		effect.Finding = c.finding(spec.InlineFinding.Value)
	}
	return effect
}

func (c *compiler) finding(spec bundle.FindingSpec) *Finding {
	return &Finding{
		Type: spec.Type.Value, Label: c.operand(spec.Label.Value, spec.LabelSource), Severity: spec.Severity.Value,
		Confidence: uint8(spec.Confidence.Value), HasConfidence: spec.Confidence.Given,
	}
}

const sourcePrefix = "context.annotations."

func (c *compiler) operand(literal string, source bundle.Field[string]) Operand {
	if !source.OK() {
		return Operand{Text: literal}
	}
	name, ok := strings.CutPrefix(source.Value, sourcePrefix)
	if !ok || name == "" {
		c.problems.Add(source.Position, fmt.Sprintf("source %q is not an annotation", source.Value), "write "+sourcePrefix+"NAME")
	} else if place, ok := c.resolve(c.annotations, "annotation", name, source.Position); ok {
		return Operand{Text: source.Value, Annotation: c.Annotations[place].Input}
	}
	return Operand{}
}

// checkOperands holds an edit to having a value or a source, or neither if it removes.
func (c *compiler) checkOperands(at bundle.Position, removes, hasValue, hasSource bool) {
	switch {
	case removes && (hasValue || hasSource):
		c.problems.Add(at, "remove takes no value or source", "delete it, or use another operation")
	case hasValue && hasSource:
		c.problems.Add(at, "both value and source are given", "keep one: value is fixed, and source names an annotation")
	case !removes && !hasValue && !hasSource:
		c.problems.Add(at, "neither value nor source is given", "add value: (which cannot be null), or source: "+sourcePrefix+"NAME")
	}
}

// writablePrefix starts the only header names that every OpenShell lets a middleware write.
const writablePrefix = "x-openshell-middleware-"

func (c *compiler) headerEdit(spec bundle.Header) HeaderEdit {
	edit := HeaderEdit{spec.Action.Value, spec.Name.Value, c.operand(spec.Value.Value, spec.Source)}
	removes := edit.Action == bundle.HeaderRemove
	if spec.Action.OK() {
		c.checkOperands(spec.Position, removes, spec.Value.Given, spec.Source.Given)
	}
	switch name, at := strings.ToLower(edit.Name), spec.Name.Position; {
	case !spec.Name.OK():
	case !httpguts.ValidHeaderFieldName(name):
		c.problems.Add(at, fmt.Sprintf("%q is not a header name", edit.Name), "use letters, digits and hyphens, without a colon")
	case removes && isProtectedHeader(name):
		c.problems.Add(at, fmt.Sprintf("header %q cannot be removed", edit.Name), "OpenShell protects credential, routing and framing headers")
	case spec.Action.OK() && !removes && !strings.HasPrefix(name, writablePrefix):
		c.problems.Add(at, fmt.Sprintf("header %q cannot be written", edit.Name), "OpenShell accepts only names that start with "+writablePrefix)
	}
	return edit
}

func isProtectedHeader(name string) bool {
	switch name {
	case "authorization", "proxy-authorization", "proxy-authenticate", "cookie", "host", "content-length",
		"transfer-encoding", "connection", "proxy-connection", "keep-alive", "te", "trailer", "upgrade":
		return true
	}
	return strings.HasPrefix(name, "x-amz-") || strings.HasPrefix(name, "x-openshell-credential")
}
