package bundle

import (
	"encoding/json/jsontext"

	"github.com/sluice/sluice/internal/yamldoc"
)

// Effect is a PolicyEffect: what happens to a request that a permit allows.
type Effect struct {
	Document
	Verdict Field[Verdict] // VerdictAllow unless given
	Reason  Field[string]
	Message Field[string]
	Body    Field[Body]
	Headers Field[[]Header]
	// At most one of these two is given.
	FindingName   Field[string]
	InlineFinding Field[FindingSpec]
}

// Body holds an effect's changes to the request body.
type Body struct {
	Replace Field[string]
	Patches Field[[]Patch]
	Redact  Field[[]Redaction]
}

// Patch is one edit of a JSON body.
type Patch struct {
	Part
	Op     Field[PatchOp]
	Path   Field[string]
	Value  Field[jsontext.Value] // compact; null counts as not given
	Source Field[string]
}

// Redaction replaces the spans that an annotation's patterns match.
type Redaction struct {
	Part
	Annotation Field[string]
	With       Field[string]
	Except     Field[[]Field[string]]
}

// Header is one edit of the request's headers.
type Header struct {
	Part
	Name   Field[string]
	Action Field[HeaderAction]
	Value  Field[string]
	Source Field[string]
}

// Verdict is an effect's advice about an allowed request.
type Verdict string

// The verdicts.
const (
	VerdictAllow    Verdict = "allow"
	VerdictWarn     Verdict = "warn"
	VerdictEscalate Verdict = "escalate"
)

// PatchOp is the operation of a patch.
type PatchOp string

// The operations of a patch.
const (
	PatchAdd     PatchOp = "add"
	PatchReplace PatchOp = "replace"
	PatchRemove  PatchOp = "remove"
)

// HeaderAction is the operation of a header edit.
type HeaderAction string

// The operations of a header edit.
const (
	HeaderSet    HeaderAction = "set"
	HeaderAdd    HeaderAction = "add"
	HeaderRemove HeaderAction = "remove"
)

func readEffect(spec *yamldoc.Mapping) Effect {
	spec.Only("description", "verdict", "reason", "message", "body", "headers", "finding")
	effect := Effect{
		Verdict: yamldoc.Enum(spec.Get("verdict"), VerdictAllow, VerdictWarn, VerdictEscalate).Or(VerdictAllow),
		Reason:  spec.Get("reason").Text(),
		Message: spec.Get("message").Text(),
		Body:    yamldoc.Read(spec.Get("body"), readBody),
		Headers: yamldoc.List(spec.Get("headers"), readHeader),
	}
	if finding := spec.Get("finding"); finding.Type() == yamldoc.Map {
		effect.InlineFinding = yamldoc.Read(finding, readInlineFinding)
	} else {
		effect.FindingName = finding.Text()
	}
	return effect
}

func readBody(n yamldoc.Node) Body {
	m := n.Fields("replace", "patches", "redact")
	return Body{
		Replace: m.Get("replace").Text(),
		Patches: yamldoc.List(m.Get("patches"), readPatch),
		Redact:  yamldoc.List(m.Get("redact"), readRedaction),
	}
}

func readPatch(n yamldoc.Node) Patch {
	m := n.Fields("op", "path", "value", "source")
	return Patch{
		Op:     yamldoc.Enum(m.Require("op"), PatchAdd, PatchReplace, PatchRemove),
		Path:   m.Require("path").Text(),
		Value:  m.Get("value").JSON(),
		Source: m.Get("source").Text(),
		Part:   partOf(m),
	}
}

func readRedaction(n yamldoc.Node) Redaction {
	m := n.Fields("annotation", "with", "except")
	return Redaction{
		Annotation: m.Require("annotation").Text(),
		With:       m.Get("with").Text(),
		Except:     yamldoc.List(m.Get("except"), yamldoc.Node.Text),
		Part:       partOf(m),
	}
}

func readHeader(n yamldoc.Node) Header {
	m := n.Fields("name", "action", "value", "source")
	return Header{
		Name:   m.Require("name").Text(),
		Action: yamldoc.Enum(m.Require("action"), HeaderSet, HeaderAdd, HeaderRemove),
		Value:  m.Get("value").Text(),
		Source: m.Get("source").Text(),
		Part:   partOf(m),
	}
}
