package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/author/cases"
)

// What a [Fleet]'s tool policies call things.
const (
	FleetNamespace = "fleet"
	FleetServer    = "tracker"
)

const (
	fleetRequests  = 5000
	fleetBodyBytes = 600
	fleetTickets   = 500
)

var fleetTools = toolNames{get: "issue_get", list: "issue_list", write: "issue_create"}

// Fleet is a number of agents that call the same tools, each under conditions of
// its own. Those test only string arguments and have no effects, so they mean the
// same in both dialects and at every entrance. Each call has an argument "ticket",
// such as CHG0000042, which no condition reads.
type Fleet struct {
	seed uint64
	// rules has one for each agent.
	rules []Rule
}

// NewFleet makes a fleet of one or more agents.
func NewFleet(seed uint64, agents int) *Fleet {
	f, d := &Fleet{seed: seed}, newDice(seed, policyStream)
	for range agents {
		f.rules = append(f.rules, agentRule(d))
	}
	return f
}

// AgentName returns the name of a fleet's agent, counting from zero.
func AgentName(number int) string { return fmt.Sprint("agent-", number) }

func agentRule(d dice) Rule {
	gets, lists, writes := []string{fleetTools.get}, []string{fleetTools.list}, []string{fleetTools.write}
	return Rule{Name: fleetTools.write + "-access", tools: fleetTools, Statements: []Statement{
		readGrant:   {ID: "read", Tools: slices.Concat(gets, lists)},
		writeGrant:  {ID: "write", Tools: writes, Tests: d.sample(2, onStrings(grantTests(d)))},
		writeForbid: {ID: "risky-write", Forbid: true, Tools: writes, Tests: d.sample(1, onStrings(riskyWriteTests))},
		limitCap:    {ID: "wide-list", Forbid: true, Tools: lists, Tests: []Test{everyScope}},
		readForbid:  {ID: "risky-read", Forbid: true, Tools: gets, Tests: []Test{keyFile}},
	}}
}

func onStrings(tests []Test) []Test {
	return slices.DeleteFunc(slices.Clone(tests), func(t Test) bool { return t.Op == AtMost || t.Op == IsTrue })
}

// WriteRule writes the first agent's policy as a PolicyRule, into a new or empty directory.
func (f *Fleet) WriteRule(dir string) error {
	y := newDocuments()
	y.begin("PolicyRule", f.rules[0].Name)
	y.line("  language: cedar\n  role: capability")
	y.definition(f.rules[0], newDice(f.seed, cedarStream), func(tools []string) (scope, guard string) {
		return "action in " + set(formatEach("APF::Action::%q", tools)) + ", resource", ""
	})
	return writeFiles(dir, map[string]documents{"rule.yaml": y})
}

// WriteToolPolicies writes a Server at the URL and a ToolPolicy for each agent,
// into a new or empty directory.
func (f *Fleet) WriteToolPolicies(dir, url string) error {
	y, d := newDocuments(), newDice(f.seed, cedarStream)
	y.beginIn(toolAPI, "Server", FleetServer)
	y.line("  {kind: mcp, url: %q}", url)
	for i, rule := range f.rules {
		y.beginIn(toolAPI, "ToolPolicy", AgentName(i))
		y.line("  applies_to: {namespace: %s, agent: %s}", FleetNamespace, AgentName(i))
		y.definition(rule, d, toolPolicyScope)
	}
	return writeFiles(dir, map[string]documents{"agents.yaml": y})
}

func toolPolicyScope(tools []string) (scope, guard string) {
	const call = `action == Action::"tools/call", resource `
	if len(tools) == 1 {
		return fmt.Sprintf(call+`== Tool::"%s/%s"`, FleetServer, tools[0]), ""
	}
	return fmt.Sprintf(call+"in Server::%q", FleetServer), set(formatEach("%q", tools)) + ".contains(resource.name)"
}

// definition spells a rule's conditions alike in both dialects, given the same dice.
func (y documents) definition(rule Rule, d dice, confine func(tools []string) (scope, guard string)) {
	y.line("  definition: |")
	cedar := cedarWriter{dice: d, withoutData: true}
	for _, s := range rule.Statements {
		scope, guard := confine(s.Tools)
		y.statement(cedar.confined(s, scope, guard))
	}
}

// RuleCases makes the first agent's calls, with their answers under [Fleet.WriteRule].
func (f *Fleet) RuleCases() []cases.Case {
	all := make([]cases.Case, fleetRequests)
	for i := range all {
		all[i] = f.newCase(i, 0)
	}
	return all
}

// ToolPolicyCases makes calls by each agent in turn to [cases.DefaultURL], with their
// answers under [Fleet.WriteToolPolicies]. A lone agent's are those of [Fleet.RuleCases].
func (f *Fleet) ToolPolicyCases() []cases.Case {
	all := make([]cases.Case, fleetRequests)
	for i := range all {
		agent := i % len(f.rules)
		c := f.newCase(i, agent)
		c.Request.Config = cases.JSON(fmt.Sprintf(`{"namespace":%q,"agent":%q,"version":1}`, FleetNamespace, AgentName(agent)))
		if forbid, forbidden := strings.CutPrefix(c.Want.Reason, f.rules[agent].Name+"/"); forbidden {
			c.Want.Reason = "forbidden by " + forbid
		} else if c.Want.Decision == cases.Deny {
			c.Want.Reason = "no policy permits it"
		}
		all[i] = c
	}
	return all
}

func (f *Fleet) newCase(serial, agent int) cases.Case {
	d := newDice(f.seed, firstRequestStream+serial)
	policy, r, a := Policy{Rules: f.rules[agent : agent+1]}, newRequest(d, serial), d.pick(mix...)
	if !slices.Contains([]aim{forbiddenCall, longListing, unmetGrant, unknownTool}, a) {
		a = ordinary
	}
	r.rules = nil // a fleet has no content rule
	r.aimAtTool(policy.Rules, 0, a)
	r.arguments = append(r.arguments, argument{name: "ticket", value: fmt.Sprintf("CHG%07d", d.IntN(fleetTickets))})
	r.writeBody(Spec{BodyBytes: fleetBodyBytes})
	return cases.Case{
		Name:    fmt.Sprintf("request %d (%s)", serial, a),
		Request: cases.Request{Headers: r.headers(), Body: r.body.bytes},
		Want:    policy.decide(r),
	}
}
