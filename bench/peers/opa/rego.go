// Package opa puts a workload to Open Policy Agent: its policy as Rego, and its
// requests as queries to the Data API.
package opa

import (
	"bytes"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sluice/sluice/loadtest/workload"
)

// Module is the release that the benchmark installs.
const Module = "github.com/open-policy-agent/opa@v1.23.3"

//go:embed *.rego
var fixedRego embed.FS

// WritePolicy writes the policy as Rego files into dir.
//
// Each statement becomes a rule that tests its tool or host against literals,
// straight from the input, which is the form that OPA's rule index serves.
func WritePolicy(dir string, policy workload.Policy) error {
	var m module
	m.line("package egress\n")
	m.constants(policy)
	m.detectors("secret_kind", policy.Secrets)
	m.detectors("personal_kind", policy.Personal)
	m.ruleNames(policy.Rules)
	place := 0
	for _, rule := range policy.Rules {
		for _, statement := range rule.Statements {
			m.statement(rule, statement, place)
			place++
		}
	}
	if err := os.CopyFS(dir, fixedRego); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "statements.rego"), m.Bytes(), 0o644)
}

// module is Rego text in the making.
type module struct{ bytes.Buffer }

func (m *module) line(format string, args ...any) { fmt.Fprintf(m, format+"\n", args...) }

func (m *module) constants(policy workload.Policy) {
	var patterns []string
	for _, detector := range policy.Personal {
		patterns = append(patterns, "(?:"+detector.Pattern+")")
	}
	m.line("personal_pattern := %q", strings.Join(patterns, "|"))
	m.line("redacted_text := %q", workload.RedactedText)
	m.line(`cap_limit := {"op": "replace", "path": %q, "value": %d}`, workload.LimitPath, workload.LimitCap)
	m.line(`stamp := {"name": %q, "value": %q}`, workload.StampHeader, workload.StampValue)
}

func (m *module) detectors(name string, detectors []workload.Detector) {
	for _, detector := range detectors {
		m.line("%s := %q if { matches(%q) }", name, detector.Kind, detector.Pattern)
		name = "else"
	}
}

// ruleNames maps each tool to the capability rule whose name holds the tool's,
// so that a denial costs one lookup.
func (m *module) ruleNames(rules []workload.Rule) {
	m.line("rule_naming := {")
	seen := map[string]bool{}
	for _, rule := range rules {
		for _, statement := range rule.Statements {
			for _, tool := range statement.Tools {
				if !rule.Control && !seen[tool] && strings.Contains(rule.Name, tool) {
					seen[tool] = true
					m.line("\t%q: %q,", tool, rule.Name)
				}
			}
		}
	}
	m.line("}")
}

func (m *module) statement(rule workload.Rule, s workload.Statement, place int) {
	var conditions []string
	if len(s.Tools) > 0 {
		conditions = append(conditions, oneOf("input.parsed_body.params.name", s.Tools))
	}
	for _, test := range s.Tests {
		conditions = append(conditions, condition(test))
	}
	body := strings.Join(conditions, "; ")
	if s.Forbid {
		m.line(`forbids contains [%d, {"label": %q, "reports_secret": %t}] if { %s }`, place, rule.Name+"/"+s.ID, s.ReportsSecret, body)
		return
	}
	if !rule.Control {
		m.line("granted if { %s }", body)
	}
	if s.Effect != "" {
		m.line("effects contains %q if { %s }", s.Effect, body)
	}
}

func condition(t workload.Test) string {
	subject := reference(t.Field)
	var holds string
	switch t.Op {
	case workload.OneOf:
		holds = oneOf(subject, t.Values)
	case workload.HasPrefix:
		holds = fmt.Sprintf("startswith(%s, %q)", subject, t.Values[0])
	case workload.HasSuffix:
		holds = fmt.Sprintf("endswith(%s, %q)", subject, t.Values[0])
	case workload.IsTrue:
		holds = subject + " == true"
	case workload.AtMost:
		if t.Negated { // "not" would hold for an absent argument.
			return fmt.Sprintf("%s > %d", subject, t.Limit)
		}
		holds = fmt.Sprintf("%s <= %d", subject, t.Limit)
	}
	if t.Negated {
		return "not " + holds
	}
	return holds
}

// reference translates a path under Cedar's context.
func reference(field string) string {
	if annotation, ok := strings.CutPrefix(field, "annotations."); ok {
		return annotation
	}
	name, ok := strings.CutPrefix(field, "args.")
	if !ok {
		return "input." + field
	}
	argument := "input.parsed_body.params.arguments." + name
	if text, ok := strings.CutSuffix(argument, "_len"); ok {
		return "count(" + text + ")"
	}
	if text, ok := strings.CutSuffix(argument, "_num"); ok {
		return "to_number(" + text + ")"
	}
	return argument
}

func oneOf(subject string, values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	if len(quoted) == 1 {
		return subject + " == " + quoted[0]
	}
	return subject + " in {" + strings.Join(quoted, ", ") + "}"
}
