package pipeline

import (
	"strconv"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/body"
	"github.com/sluice/sluice/internal/bufpool"
	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rewrite"
	"github.com/sluice/sluice/internal/scan"
)

// effects holds the edits that the permits of one decision ask for.
type effects struct {
	patches    []rewrite.Patch
	redactions []*compile.Redaction
	spans      []scan.Span
	masks      []rewrite.Mask
	output     *[]byte
	edited     body.Body
}

func (e *effects) reset() {
	if e.output != nil {
		bufpool.Put(e.output)
	}
	const keptSpans = 1 << 14
	if cap(e.spans) > keptSpans || cap(e.masks) > keptSpans {
		e.spans, e.masks = nil, nil
	}
	clear(e.redactions)
	e.patches, e.redactions, e.output = e.patches[:0], e.redactions[:0], nil
}

// verdictType is the type of the finding that reports a verdict.
const verdictType = "policy_verdict"

// applyEffects gathers the effects and findings of the permits that fired, and
// edits the request. Any failure denies, or a required edit would be dropped.
func (d *Decider) applyEffects() {
	permits := d.rules.permits
	for i, place := range permits {
		if effect := d.snapshot.Statements[place].Effect; effect != nil && !d.gather(effect, permits[i:i+1]) {
			return
		}
	}
	if !d.addFindings(permits) || !d.addFindings(d.rules.liftable) {
		return
	}
	decision := &d.decision
	switch decision.Verdict {
	case bundle.VerdictWarn:
		decision.Findings = append(decision.Findings, Finding{Type: verdictType, Label: "warn", Severity: bundle.SeverityMedium})
	case bundle.VerdictEscalate:
		decision.Findings = append(decision.Findings, Finding{Type: verdictType, Label: "escalate", Severity: bundle.SeverityHigh})
	}
	if err := d.editBody(); err != nil {
		decision.Refuse(EffectApplicationFailed)
		decision.Fault = err.Error()
		d.name(permits)
	}
	if decision.HasBody && d.format.Coded() {
		decision.Headers = append(decision.Headers, HeaderEdit{Action: bundle.HeaderRemove, Name: "content-encoding"})
	}
}

// gather queues one effect of the statement by. It reports false after denying.
func (d *Decider) gather(effect *compile.Effect, by []int32) bool {
	decision := &d.decision
	for i := range effect.Patches {
		patch := &effect.Patches[i]
		value, ok := d.resolve(patch.Value, by, rewrite.Quote)
		if !ok {
			return false
		}
		d.effects.patches = append(d.effects.patches, rewrite.Patch{Op: patch.Op, Path: patch.Pointer, Value: value})
		decision.Patches = append(decision.Patches, AppliedPatch{patch.Op.String(), patch.Path})
	}
	for _, edit := range effect.Headers {
		value, ok := d.resolve(edit.Value, by, unquoted)
		if !ok {
			return false
		}
		decision.Headers = append(decision.Headers, HeaderEdit{edit.Action, edit.Name, value})
	}
	for i := range effect.Redactions {
		d.effects.redactions = append(d.effects.redactions, &effect.Redactions[i])
	}
	if effect.Replaces {
		decision.HasBody, decision.Body = true, effect.Replacement
	}
	if effect.Verdict != bundle.VerdictAllow && decision.Verdict != bundle.VerdictEscalate {
		decision.Verdict = effect.Verdict
	}
	return d.addFinding(effect.Finding, by)
}

// addFindings adds the statements' own findings. It reports false after denying.
func (d *Decider) addFindings(statements []int32) bool {
	for i, place := range statements {
		if !d.addFinding(d.snapshot.Statements[place].Finding, statements[i:i+1]) {
			return false
		}
	}
	return true
}

// addFinding adds a finding, if there is one. It reports false after denying.
func (d *Decider) addFinding(finding *compile.Finding, by []int32) bool {
	if finding == nil {
		return true
	}
	label, ok := d.resolve(finding.Label, by, unquoted)
	if ok {
		d.decision.Findings = append(d.decision.Findings, Finding{finding.Type, label, finding.Severity, finding.Confidence, finding.HasConfidence})
	}
	return ok
}

func unquoted(text string) string { return text }

// resolve returns an operand's text, or denies if its annotation has no value.
func (d *Decider) resolve(operand compile.Operand, by []int32, quote func(string) string) (string, bool) {
	if operand.Annotation == nil {
		return operand.Text, true
	}
	switch value := d.env.Read(operand.Annotation); value.Kind() {
	case eval.KindString:
		return quote(value.Text()), true
	case eval.KindBool:
		return strconv.FormatBool(value.IsTrue()), true
	case eval.KindLong:
		return strconv.FormatInt(value.Int(), 10), true
	case eval.KindAbsent:
		d.decision.deny(PolicyDenied, d.joinReason("runtime_error:missing_annotation_source:", operand.Text))
		d.name(by)
	default:
		d.denyBy(by, PolicyDenied, evaluationError)
		d.decision.Fault = value.Text()
	}
	return "", false
}
