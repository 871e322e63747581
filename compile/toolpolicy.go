package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/index"
	"github.com/sluice/sluice/internal/eval"
)

// Tools is the compiled form of every Server and ToolPolicy.
type Tools struct {
	Servers Servers
	// Statements are those of every ToolPolicy, the most specific policies first. Each
	// one's applies_to is part of its condition, so the index narrows by run too.
	Statements []ToolStatement
	Index      *index.Index
	Layout     eval.Layout

	audiences map[audience]extent
	// defaultIDs holds policy0, policy1 and so on.
	defaultIDs []string
}

// ToolStatement is one permit or forbid of a ToolPolicy.
type ToolStatement struct {
	Forbid bool
	// Reason and Code are a forbid's own, or empty.
	Reason, Code string
	Approval     *Approval

	id          string
	specificity specificity
	// number counts from the start of the policies that have the same applies_to.
	number int
}

// Errors returns those of the statement's own that deny a request.
func (s *ToolStatement) Errors() eval.Errors {
	if s.Forbid {
		return eval.ProvokedErrors
	}
	return eval.NoErrors
}

// Label returns a statement's @id, or else its number in the whole policy of a run.
func (t *Tools) Label(s *ToolStatement, namespace, agent string, version int64) string {
	if s.id != "" {
		return s.id
	}
	number, run := s.number, audience{everyPart, namespace, agent, version}
	for earlier := everyPart; earlier > s.specificity; earlier-- {
		number += t.audiences[run.only(earlier)].statements
	}
	return t.defaultIDs[number]
}

func (c *compiler) tools(servers []bundle.Server, policies []bundle.ToolPolicy) *Tools {
	if len(servers)+len(policies) == 0 {
		return nil
	}
	tools := &Tools{Servers: c.servers(servers), audiences: map[audience]extent{}}
	variables := toolVariables(&tools.Layout, tools.Servers.ByName)
	cedar := eval.NewCompiler(&tools.Layout)
	var builder index.Builder

	policies = slices.Clone(policies)
	slices.SortStableFunc(policies, func(a, b bundle.ToolPolicy) int { return cmp.Compare(audienceOf(&b).parts, audienceOf(&a).parts) })
	for policy, parsed := range parseAll(policies, parseToolPolicy) {
		c.problems, c.Warnings = append(c.problems, parsed.problems...), append(c.Warnings, parsed.warnings...)
		runs := audienceOf(policy)
		sofar := tools.audiences[runs]
		for i, syntax := range parsed.statements {
			statement := c.toolStatement(syntax, positionOf(syntax, policy.Definition))
			statement.specificity, statement.number = runs.parts, sofar.statements+i
			tools.Statements = append(tools.Statements, statement)
			tools.defaultIDs = append(tools.defaultIDs, defaultID(len(tools.defaultIDs)))
			syntax.Conditions = append(runs.conditions(), syntax.Conditions...)
			builder.Add(cedar.Compile(syntax, variables), statement.Errors())
		}
		tools.audiences[runs] = extent{sofar.statements + len(parsed.statements), sofar.bytes + len(policy.Definition.Value), policy.Position}
	}
	c.checkRunSizes(tools.audiences)
	tools.Index = builder.Build()
	return tools
}

// parseToolPolicy only warns of what the schema lacks, since arguments and
// providers' facts are not in it.
func parseToolPolicy(policy *bundle.ToolPolicy) parsed {
	p := parseCedar(policy.Definition)
	p.warnings = p.misfits(toolValidator(), policy.Definition, "this is fine if it reads context.args or a provider's facts; otherwise check the names")
	return p
}

func (c *compiler) toolStatement(syntax *ast.Policy, at bundle.Position) ToolStatement {
	notes := annotationsOf(syntax)
	statement := ToolStatement{Forbid: syntax.Effect == ast.EffectForbid, id: notes["id"]}
	statement.Approval = c.approval(notes, statement.Forbid, at)
	if statement.Forbid {
		statement.Reason, statement.Code = notes["reason"], c.code(notes, at)
	}
	for _, note := range syntax.Annotations {
		if strings.HasPrefix(strings.ToLower(string(note.Key)), "apf_") {
			c.problems.Add(at, fmt.Sprintf("@%s has no meaning in a ToolPolicy", note.Key), "put effects and findings in a PolicyRule, which applies as well")
		}
	}
	return statement
}
