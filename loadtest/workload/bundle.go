package workload

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	ruleAPI       = "nvidia.agent-policy-fabric.policy/v1alpha1"
	toolAPI       = "sluice/v1"
	secretFinding = "leaked-secret"
	rulesPerFile  = 100
)

// WriteBundle writes the workload's policy as an unsigned bundle into dir,
// which must be empty or not yet exist.
func (w *Workload) WriteBundle(dir string) error {
	files := map[string]documents{"detectors.yaml": annotator(w.policy), "effects.yaml": effects()}
	d := newDice(w.spec.Seed, cedarStream)
	for rules := range slices.Chunk(w.policy.Rules, rulesPerFile) {
		files[fmt.Sprintf("rules-%03d.yaml", len(files)-2)] = ruleDocuments(d, rules)
	}
	return writeFiles(dir, files)
}

func writeFiles(dir string, files map[string]documents) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// Rules left by a larger workload would change the answers.
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return errors.Join(fmt.Errorf("%s is not an empty directory", dir), err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// documents is the text of one YAML file.
type documents struct{ *bytes.Buffer }

func newDocuments() documents { return documents{new(bytes.Buffer)} }

func (y documents) begin(kind, name string) { y.beginIn(ruleAPI, kind, name) }

func (y documents) beginIn(api, kind, name string) {
	y.line("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec:", api, kind, name)
}

func (y documents) statement(cedar string) {
	y.line("    %s", strings.ReplaceAll(cedar, "\n", "\n    "))
}

func (y documents) line(format string, args ...any) { fmt.Fprintf(y, format+"\n", args...) }

func annotator(policy Policy) documents {
	y := newDocuments()
	y.begin("PolicyAnnotator", "detectors")
	y.line("  annotations:")
	y.annotations("secret", policy.Secrets)
	y.annotations("personal", policy.Personal)
	return y
}

func (y documents) annotations(group string, detectors []Detector) {
	y.line("    - name: %s_detected\n      output: bool\n      rules:", group)
	for _, detector := range detectors {
		y.line("        - {field: body_text, op: regex_match, pattern: %q}", detector.Pattern)
	}
	y.line("    - name: %s_kind\n      output: string\n      rules:", group)
	for _, detector := range detectors {
		y.line("        - {field: body_text, op: regex_match, pattern: %q, value: %s}", detector.Pattern, detector.Kind)
	}
}

func effects() documents {
	y := newDocuments()
	y.begin("PolicyFinding", secretFinding)
	y.line("  {type: secret, severity: critical, label_source: context.annotations.secret_kind}")
	y.begin("PolicyEffect", string(Redact))
	y.line("  body:\n    redact: [{annotation: personal_detected, with: %q}]", RedactedText)
	y.line("  finding: {type: pii, severity: medium, label_source: context.annotations.personal_kind}")
	y.begin("PolicyEffect", string(CapLimit))
	y.line("  body:\n    patches: [{op: replace, path: %s, value: %d}]", LimitPath, LimitCap)
	y.begin("PolicyEffect", string(Stamp))
	y.line("  headers: [{name: %s, action: set, value: %s}]", StampHeader, StampValue)
	return y
}

func ruleDocuments(d dice, rules []Rule) documents {
	y := newDocuments()
	for _, rule := range rules {
		role := "capability"
		if rule.Control {
			role = "control"
		}
		y.begin("PolicyRule", rule.Name)
		y.line("  language: cedar\n  role: %s\n  definition: |", role)
		cedar := cedarWriter{dice: d}
		for _, statement := range rule.Statements {
			y.statement(cedar.statement(statement))
		}
		if len(cedar.sets) > 0 {
			y.line("  data: {%s}", strings.Join(cedar.sets, ", "))
		}
	}
	return y
}
