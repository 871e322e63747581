package compile

import (
	"fmt"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/sluice/sluice/compile/bundle"
)

// audience is a ToolPolicy's applies_to: the runs that have some given parts.
type audience struct {
	parts            specificity
	namespace, agent string
	version          int64
}

// specificity is the set of parts that an audience names. A greater one comes first.
type specificity int

const (
	namespacePart specificity = 1 << iota
	agentPart
	versionPart
	everyPart = namespacePart | agentPart | versionPart
)

// extent is the size of all the policies of one audience.
type extent struct {
	statements, bytes int
	position          bundle.Position // of the last
}

func audienceOf(policy *bundle.ToolPolicy) audience {
	a := audience{namespace: policy.Namespace.Value, agent: policy.Agent.Value, version: policy.Version.Value}
	for i, given := range []bool{policy.Namespace.Given, policy.Agent.Given, policy.Version.Given} {
		if given {
			a.parts |= 1 << i
		}
	}
	return a
}

// only returns the wider audience that names just those parts.
func (a audience) only(parts specificity) audience { return audience{parts: parts}.with(a, parts) }

// with takes those parts' values from other.
func (a audience) with(other audience, parts specificity) audience {
	if parts&namespacePart != 0 {
		a.namespace = other.namespace
	}
	if parts&agentPart != 0 {
		a.agent = other.agent
	}
	if parts&versionPart != 0 {
		a.version = other.version
	}
	a.parts |= parts
	return a
}

// conditions says the same in Cedar.
func (a audience) conditions() (conditions []ast.ConditionType) {
	for i, value := range []types.Value{types.String(a.namespace), types.String(a.agent), types.Long(a.version)} {
		if a.parts&(1<<i) != 0 {
			test := ast.Principal().Access([]types.String{"namespace", "agent", "version"}[i]).Equal(ast.Value(value))
			conditions = append(conditions, ast.ConditionType{Condition: ast.ConditionWhen, Body: test.AsIsNode()})
		}
	}
	return conditions
}

// maxRunPolicyBytes bounds all the tool policies that apply to one run.
const maxRunPolicyBytes = 64 << 10

// sizeSearch looks for a run that is in audiences of too much policy. A run is in
// at most one audience of each specificity.
type sizeSearch struct {
	audiences map[audience]extent
	listed    [everyPart + 1][]audience
	// largest is the most that the audiences of up to each specificity can add.
	largest [everyPart + 1]int
}

func (c *compiler) checkRunSizes(audiences map[audience]extent) {
	s := sizeSearch{audiences: audiences}
	for a, size := range audiences {
		s.listed[a.parts], s.largest[a.parts] = append(s.listed[a.parts], a), max(s.largest[a.parts], size.bytes)
	}
	for parts := range everyPart {
		s.largest[parts+1] += s.largest[parts]
	}
	if first, found := s.find(audience{}, everyPart, 0); found {
		c.problems.Add(audiences[first].position, fmt.Sprintf("with the others that apply to the same run, this ToolPolicy is over %d KiB", maxRunPolicyBytes>>10),
			"shorten them, or narrow their applies_to")
	}
}

// find tries the audiences of up to that specificity which the run could also be
// in. If some take it past the limit, it returns the most specific of them.
func (s *sizeSearch) find(run audience, parts specificity, bytes int) (audience, bool) {
	switch {
	case parts < 0:
		return audience{}, bytes > maxRunPolicyBytes
	case bytes+s.largest[parts] <= maxRunPolicyBytes:
		return audience{}, false
	}
	choices := s.listed[parts]
	if parts&^run.parts == 0 {
		choices = []audience{run.only(parts)}
	}
	for _, a := range choices {
		size, exists := s.audiences[a]
		if shared := run.parts & parts; exists && run.only(shared) == a.only(shared) {
			if _, found := s.find(run.with(a, parts), parts-1, bytes+size.bytes); found {
				return a, true
			}
		}
	}
	return s.find(run, parts-1, bytes)
}
