package compile

import (
	"strings"

	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/yamldoc"
)

// Statement is one permit or forbid. Its condition is in the Index.
type Statement struct {
	// Rule numbers the PolicyRule that the statement is in.
	Rule int32
	// Errors are those of its own that deny a request.
	Errors eval.Errors
	Forbid bool
	// Grants is set for a permit in a capability rule.
	Grants bool
	// Approval is set by @approval on a permit and @unless_approved on a forbid.
	Approval *Approval
	// Label names the statement in reasons and records.
	Label string
	// Code is a forbid's own reason code, or empty.
	Code    string
	Effect  *Effect
	Finding *Finding
}

func (c *compiler) rules(rules []bundle.Rule, shared eval.Variables) {
	place := int32(0)
	for rule, parsed := range parseAll(rules, parseRule) {
		c.problems = append(c.problems, parsed.problems...)
		if rule.Role.Value == bundle.RoleCapability {
			c.capabilityRules = append(c.capabilityRules, rule.Name)
		}
		variables := shared
		if rule.Data.OK() {
			variables.Context = shared.Context.With("data", eval.Constant(eval.FromCedar(rule.Data.Value)))
		}
		for i, syntax := range parsed.statements {
			statement := c.statement(rule, i, syntax)
			statement.Rule = place
			c.Statements = append(c.Statements, statement)
			c.index.Add(c.cedar.Compile(syntax, variables), statement.Errors)
		}
		place++
	}
}

func parseRule(rule *bundle.Rule) parsed {
	p := parseCedar(rule.Definition)
	if !rule.Schema.OK() {
		return p
	}
	if validator, err := newValidator(rule.Schema.Value); err != nil {
		p.problems.Add(rule.Schema.Position, "invalid schema: "+err.Error(), "the schema only checks types; correct it, or remove it")
	} else {
		p.problems = append(p.problems, p.misfits(validator, rule.Definition, "correct the statement or the schema")...)
	}
	return p
}

// statement reads all but the condition. Annotations meant for other tools are ignored.
func (c *compiler) statement(rule *bundle.Rule, number int, syntax *ast.Policy) Statement {
	notes, at := annotationsOf(syntax), positionOf(syntax, rule.Definition)
	s := Statement{Forbid: syntax.Effect == ast.EffectForbid, Label: labelOf(rule.Name, number, notes)}
	s.Grants = !s.Forbid && rule.Role.Value == bundle.RoleCapability
	if s.Approval = c.approval(notes, s.Forbid, at); s.Approval != nil && !s.Forbid && !s.Grants {
		c.problems.Add(at, "@approval is on a permit that grants nothing", "use it in a capability rule, or use a forbid with @unless_approved")
	}
	for _, note := range syntax.Annotations {
		switch key, value := string(note.Key), string(note.Value); {
		case key == "apf_finding":
			s.Finding, _ = c.resolve(c.findings, "PolicyFinding", value, at)
		case key == "apf_effect" && s.Forbid:
			c.problems.Add(at, "@apf_effect is on a forbid", "effects change requests that are allowed; use @apf_finding, or move it to a permit")
		case key == "apf_effect":
			// Were it not denied, a value of the wrong type would switch the effect off.
			s.Errors = eval.ProvokedErrors
			s.Effect, _ = c.resolve(c.effects, "PolicyEffect", value, at)
		case strings.HasPrefix(strings.ToLower(key), "apf_"):
			c.problems.Add(at, "unknown annotation @"+key, yamldoc.Suggest(key, []string{"apf_effect", "apf_finding"}))
		}
	}
	if s.Forbid {
		s.Errors, s.Code = eval.AllErrors, c.code(notes, at)
	}
	return s
}

func labelOf(rule string, number int, notes annotations) string {
	switch id := notes["id"]; {
	case strings.Contains(id, "/"):
		return id
	case notes.has("id"):
		return rule + "/" + id
	}
	return rule + "/" + defaultID(number)
}
