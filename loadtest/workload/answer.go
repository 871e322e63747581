package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/author/cases"
)

// decide works out the answer that a finished request must get.
func (p Policy) decide(r *request) cases.Want {
	var effects []Effect
	granted := r.tool == ""
	for _, at := range slices.Sorted(slices.Values(r.rules)) {
		rule := p.Rules[at]
		for _, statement := range rule.Statements {
			if !statement.fires(r.tool, r.facts) {
				continue
			}
			if statement.Forbid {
				return forbidden(rule, statement, r)
			}
			granted = granted || !rule.Control
			effects = append(effects, statement.Effect)
		}
	}
	if !granted {
		return p.ungranted(r)
	}
	return p.allowed(r, effects)
}

func denied(reason string) cases.Want {
	return cases.Want{
		Decision: cases.Deny, ReasonCode: "policy_denied", Reason: reason,
		Headers: []string{}, Findings: []string{},
	}
}

func forbidden(rule Rule, statement Statement, r *request) cases.Want {
	want := denied(rule.Name + "/" + statement.ID)
	if statement.ReportsSecret {
		want.Findings = []string{"secret:" + r.secret.Kind}
	}
	return want
}

func (p Policy) ungranted(r *request) cases.Want {
	for _, at := range r.rules {
		if rule := p.Rules[at]; !rule.Control && strings.Contains(rule.Name, r.tool) {
			return denied(fmt.Sprintf("%s: conditions not met for %s", rule.Name, r.tool))
		}
	}
	return denied("no grant for " + r.tool)
}

func (p Policy) allowed(r *request, effects []Effect) cases.Want {
	want := cases.Want{Decision: cases.Allow, Body: r.body.rewritten(effects), Headers: []string{}, Findings: []string{}}
	if slices.Contains(effects, Redact) {
		first := slices.IndexFunc(p.Personal, func(d Detector) bool { return r.body.personalKinds[d.Kind] })
		want.Findings = []string{"pii:" + p.Personal[first].Kind}
	}
	if slices.Contains(effects, Stamp) {
		want.Headers = []string{fmt.Sprintf("set %s: %s", StampHeader, StampValue)}
	}
	return want
}
