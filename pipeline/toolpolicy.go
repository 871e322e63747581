package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/index"
	"github.com/sluice/sluice/internal/eval"
)

// tools is the working memory of tool policies.
type tools struct {
	question
	env        eval.Env
	candidates []index.Candidate
	// permits are those that fired for the request, in any reading.
	permits []int32
	// ids holds the ids that had to be put together, such as server/tool.
	ids []byte
}

func (t *tools) reset() {
	t.env.Reset()
	t.question, t.permits, t.ids = question{}, t.permits[:0], emptied(t.ids)
}

// Shows reports whether tools/list should show a tool: whether a call of it without
// arguments would be allowed, or could be approved. The request is the one that asks
// for the list, whose body is not read. PolicyRules play no part.
func (d *Decider) Shows(ctx context.Context, snapshot *compile.Snapshot, request *Request, tool string) bool {
	d.begin(snapshot, request)
	defer d.survive(request)
	t := &d.tools
	if d.findServer(); t.server == nil || t.server.Kind != bundle.ServerMCP {
		return !t.governs || t.server != nil
	}
	d.decision.IsCall, d.decision.Tool = true, tool
	t.action, t.listing = callAction, true
	return (d.Providers == nil || d.enrich(ctx)) && d.applyToolPolicy()
}

// applyToolPolicy reports whether the run's policy permits the action, if there is
// one. Where the bounds on arguments hid something, it must permit the whole too.
func (d *Decider) applyToolPolicy() bool {
	t := &d.tools
	if t.action == "" {
		return true
	}
	t.wholeArguments = false
	if !d.askToolPolicy() {
		return false
	}
	t.wholeArguments = true
	return !t.hidSomething || d.askToolPolicy()
}

func (d *Decider) askToolPolicy() bool {
	t, policy := &d.tools, d.snapshot.Tools
	t.ids = t.ids[:0]
	t.env.Bind(&policy.Layout, (*toolInputs)(d))
	t.candidates = policy.Index.Candidates(t.candidates, &t.env)
	var forbidding, erring *compile.ToolStatement
	var consent Approval
	permitted := false
	for _, candidate := range t.candidates {
		statement := &policy.Statements[candidate.Statement]
		switch outcome := candidate.Condition(&t.env); {
		case outcome != eval.True:
			if erring == nil && statement.Errors().Counts(outcome) {
				erring, d.decision.Fault = statement, t.env.Fault()
			}
		case statement.Forbid && statement.Approval != nil:
			d.need(Approval{}.or(d.labelOf(statement), statement.Approval))
		case statement.Forbid:
			if forbidding == nil || forbidding.Reason == "" && statement.Reason != "" {
				forbidding = statement
			}
		case statement.Approval != nil:
			consent = consent.or(d.labelOf(statement), statement.Approval)
			t.permits = append(t.permits, candidate.Statement)
		default:
			permitted, t.permits = true, append(t.permits, candidate.Statement)
		}
	}
	switch {
	case forbidding != nil && forbidding.Reason != "":
		d.denyByTool(forbidding, forbidding.Code, forbidding.Reason, " (", d.labelOf(forbidding), ")")
	case forbidding != nil:
		d.denyByTool(forbidding, forbidding.Code, "forbidden by ", d.labelOf(forbidding))
	case erring != nil:
		d.denyByTool(erring, "", d.labelOf(erring), evaluationError)
	case permitted:
		return true
	case consent.Rule != "":
		d.need(consent)
		return true
	default:
		d.decision.deny(PolicyDenied, noPermit)
	}
	return false
}

func (d *Decider) denyByTool(statement *compile.ToolStatement, code string, reason ...string) {
	d.decision.deny(cmp.Or(Code(code), PolicyDenied), d.joinReason(reason...))
	d.decision.Statements = append(d.decision.Statements, d.labelOf(statement))
}

func (d *Decider) labelOf(statement *compile.ToolStatement) string {
	run := &d.request.Run
	return d.snapshot.Tools.Label(statement, run.Namespace, run.Agent, run.Version)
}

func (d *Decider) nameToolPermits() {
	slices.Sort(d.tools.permits)
	for _, place := range slices.Compact(d.tools.permits) {
		d.decision.Statements = append(d.decision.Statements, d.labelOf(&d.snapshot.Tools.Statements[place]))
	}
	d.tools.permits = d.tools.permits[:0]
}
