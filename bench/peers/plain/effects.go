package main

import (
	"fmt"
	"strings"

	"github.com/cedar-policy/cedar-go"
	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

// effects are a bundle's effects and findings, by name.
type effects struct {
	effects  map[string]bundle.Effect
	findings map[string]bundle.FindingSpec
}

func newEffects(b *bundle.Bundle) effects {
	e := effects{effects: map[string]bundle.Effect{}, findings: map[string]bundle.FindingSpec{}}
	for _, effect := range b.Effects {
		e.effects[effect.Name] = effect
	}
	for _, finding := range b.Findings {
		e.findings[finding.Name] = finding.Spec
	}
	return e
}

// apply adds to result the edits and findings of the statements that fired.
func (e effects) apply(
	fired []*cedar.Policy, b *body, a annotators, annotations cedar.RecordMap, result *middlewarev1.HttpRequestResult,
) (err error) {
	var patches []bundle.Patch
	var redactions []bundle.Redaction
	for _, statement := range fired {
		effect := e.effects[annotationOf(statement, "apf_effect")]
		patches = append(patches, effect.Body.Value.Patches.Value...)
		redactions = append(redactions, effect.Body.Value.Redact.Value...)
		for _, header := range effect.Headers.Value {
			result.HeaderMutations = append(result.HeaderMutations, setHeader(header))
		}
		if effect.InlineFinding.Given {
			result.Findings = append(result.Findings, newFinding(effect.InlineFinding.Value, annotations))
		}
		if spec, ok := e.findings[annotationOf(statement, "apf_finding")]; ok {
			result.Findings = append(result.Findings, newFinding(spec, annotations))
		}
	}
	if result.HasBody = len(patches)+len(redactions) > 0; !result.HasBody {
		return nil
	}
	if b.wasCompressed {
		result.HeaderMutations = append(result.HeaderMutations, removeHeader(contentEncoding))
	}
	result.Body, err = rewrite(b.text, patches, redactions, a)
	return err
}

func rewrite(text []byte, patches []bundle.Patch, redactions []bundle.Redaction, a annotators) ([]byte, error) {
	for _, p := range patches {
		patch, err := jsonpatch.DecodePatch(fmt.Appendf(nil, `[{"op":%q,"path":%q,"value":%s}]`, p.Op.Value, p.Path.Value, p.Value.Value))
		if err != nil {
			return nil, err
		}
		if text, err = patch.ApplyWithOptions(text, &jsonpatch.ApplyOptions{EscapeHTML: false}); err != nil {
			return nil, err
		}
	}
	for _, redaction := range redactions {
		text = a.redact(text, redaction)
	}
	return text, nil
}

func setHeader(header bundle.Header) *middlewarev1.HeaderMutation {
	return &middlewarev1.HeaderMutation{Operation: &middlewarev1.HeaderMutation_Write{Write: &middlewarev1.WriteHeader{
		Name:       header.Name.Value,
		Value:      header.Value.Value,
		OnExisting: middlewarev1.ExistingHeaderAction_EXISTING_HEADER_ACTION_OVERWRITE,
	}}}
}

func removeHeader(name string) *middlewarev1.HeaderMutation {
	return &middlewarev1.HeaderMutation{Operation: &middlewarev1.HeaderMutation_Remove{Remove: &middlewarev1.RemoveHeader{Name: name}}}
}

func newFinding(spec bundle.FindingSpec, annotations cedar.RecordMap) *middlewarev1.Finding {
	source := strings.TrimPrefix(spec.LabelSource.Value, "context.annotations.")
	label, _ := annotations[cedar.String(source)].(cedar.String)
	return &middlewarev1.Finding{Type: spec.Type.Value, Label: string(label), Count: 1, Severity: string(spec.Severity.Value)}
}
