package compile

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"golang.org/x/sync/errgroup"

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
	// NeedsApproval is set by @approval on a permit and @unless_approved on a forbid.
	NeedsApproval bool
	// Label names the statement in reasons and records.
	Label string
	// Code is a forbid's own reason code, or empty.
	Code    string
	Effect  *Effect
	Finding *Finding
}

func (c *compiler) rules(rules []bundle.Rule, variables eval.Variables) {
	// Parsing is most of the work, and runs in parallel. Batches keep the syntax
	// trees of a large bundle from being in memory all at once.
	const batchSize = 256
	place := int32(0)
	for batch := range slices.Chunk(rules, batchSize) {
		for i, parsed := range parseRules(batch) {
			c.problems = append(c.problems, parsed.problems...)
			c.rule(&batch[i], place, parsed.statements, variables)
			place++
		}
	}
}

func parseRules(rules []bundle.Rule) []parsed {
	results := make([]parsed, len(rules))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range rules {
		group.Go(func() error {
			results[i] = parseCedar(rules[i].Definition, rules[i].Schema)
			return nil
		})
	}
	_ = group.Wait() // mistakes are in the results
	return results
}

func (c *compiler) rule(rule *bundle.Rule, place int32, statements []*ast.Policy, variables eval.Variables) {
	isCapability := rule.Role.Value == bundle.RoleCapability
	if isCapability {
		c.capabilityRules = append(c.capabilityRules, rule.Name)
	}
	if rule.Data.OK() {
		variables.Context = variables.Context.With("data", eval.Constant(eval.FromCedar(rule.Data.Value)))
	}
	for i, syntax := range statements {
		statement := Statement{Rule: place, Forbid: syntax.Effect == ast.EffectForbid, Label: rule.Name + "/" + defaultID(i)}
		statement.Grants = isCapability && !statement.Forbid
		for _, annotation := range syntax.Annotations {
			c.annotate(&statement, rule.Name, string(annotation.Key), string(annotation.Value), positionOf(syntax, rule.Definition))
		}
		switch {
		case statement.Forbid:
			statement.Errors = eval.AllErrors
		case statement.Effect != nil:
			// Otherwise a value of the wrong type would switch the effect off.
			statement.Errors = eval.ProvokedErrors
		}
		c.Statements = append(c.Statements, statement)
		c.index.Add(c.cedar.Compile(syntax, variables), statement.Errors)
	}
}

var reasonCode = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

// annotate applies one Cedar annotation. Those of other tools are ignored.
func (c *compiler) annotate(s *Statement, rule, key, value string, at bundle.Position) {
	switch {
	case key == "id" && strings.Contains(value, "/"):
		s.Label = strings.Clone(value)
	case key == "id":
		s.Label = rule + "/" + value
	case key == "apf_finding":
		s.Finding, _ = c.resolve(c.findings, "PolicyFinding", value, at)
	case key == "apf_effect" && s.Forbid:
		c.problems.Add(at, "@apf_effect is on a forbid", "effects change requests that are allowed; use @apf_finding, or move it to a permit")
	case key == "apf_effect":
		s.Effect, _ = c.resolve(c.effects, "PolicyEffect", value, at)
	case strings.HasPrefix(strings.ToLower(key), "apf_"):
		c.problems.Add(at, "unknown annotation @"+key, yamldoc.Suggest(key, []string{"apf_effect", "apf_finding"}))
	case key == "approval" && s.Forbid:
		c.problems.Add(at, "@approval is on a forbid", "use @unless_approved to let a person lift a forbid")
	case key == "approval" && !s.Grants:
		c.problems.Add(at, "@approval is on a permit that grants nothing", "use it in a capability rule, or use a forbid with @unless_approved")
	case key == "unless_approved" && !s.Forbid:
		c.problems.Add(at, "@unless_approved is on a permit", "use @approval to make a permit wait for a person")
	case key == "approval" || key == "unless_approved":
		s.NeedsApproval = true
	case key == "code" && s.Forbid:
		if s.Code = value; !reasonCode.MatchString(value) {
			c.problems.Add(at, fmt.Sprintf("@code(%q) is not a reason code", value), "use up to 64 of a-z, 0-9 and _, starting with a letter")
		}
	}
}
