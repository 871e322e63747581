package pipeline

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/index"
	"github.com/sluice/sluice/internal/eval"
)

// rules holds the statements met in one decision, each by its place in the bundle.
type rules struct {
	candidates []index.Candidate
	permits    []int32
	forbids    []int32
	// liftable are the forbids that fired but yield to an approval.
	liftable []int32
	// needed are the approvals that the statements which fired ask for.
	needed []Approval
}

func (r *rules) reset() {
	r.permits, r.forbids, r.liftable, r.needed = r.permits[:0], r.forbids[:0], r.liftable[:0], nil
}

// applyRules reports whether the rules allow the request, however it is read.
// The permits of every reading count, so that an encoding cannot dodge an effect.
func (d *Decider) applyRules() bool {
	rounds := 0
	for more := true; more; more = d.readings.advance() {
		if rounds++; !d.applyRulesOnce() || !d.applyToolPolicy() {
			return false
		}
	}
	r := &d.rules
	if !d.isApproved() {
		d.addFindings(r.liftable)
		return false
	}
	if rounds > 1 {
		slices.Sort(r.permits)
		r.permits = slices.Compact(r.permits)
		d.bindEnv() // effects take their values from the request as sent
	}
	d.decision.Allowed = true
	d.nameToolPermits()
	d.name(r.permits)
	return true
}

func (d *Decider) applyRulesOnce() bool {
	d.bindEnv()
	r := &d.rules
	r.candidates = d.snapshot.Index.Candidates(r.candidates, &d.env)
	firstPermit := len(r.permits)
	var denying *compile.Statement
	erred := make([]int32, 0, 1)
	for _, candidate := range r.candidates {
		place := candidate.Statement
		statement := &d.snapshot.Statements[place]
		// The rule that denies runs to its end, for the findings of its other forbids.
		if denying != nil && statement.Rule != denying.Rule {
			break
		}
		switch outcome := candidate.Condition(&d.env); {
		case outcome == eval.True && !statement.Forbid:
			r.permits = append(r.permits, place)
		case outcome == eval.True && statement.Approval != nil:
			d.need(Approval{}.or(statement.Label, statement.Approval))
			if !slices.Contains(r.liftable, place) {
				r.liftable = append(r.liftable, place)
			}
		case outcome == eval.True:
			r.forbids, denying = append(r.forbids, place), statement
		case len(erred) == 0 && statement.Errors.Counts(outcome):
			erred, denying = append(erred, place), statement
			d.decision.Fault = d.env.Fault()
		}
	}
	switch {
	case len(r.forbids) > 0:
		d.denyByForbids()
	case len(erred) > 0:
		d.denyBy(erred, PolicyDenied, evaluationError)
	default:
		return !d.decision.IsCall || d.tools.governs || d.isGranted(r.permits[firstPermit:])
	}
	return false
}

const evaluationError = ": evaluation error"

// isGranted looks at every permit, since any one that needs no approval will do.
func (d *Decider) isGranted(permits []int32) bool {
	var consent Approval
	for _, place := range permits {
		switch statement := &d.snapshot.Statements[place]; {
		case statement.Grants && statement.Approval == nil:
			return true
		case statement.Grants:
			consent = consent.or(statement.Label, statement.Approval)
		}
	}
	if consent.Rule != "" {
		d.need(consent)
		return true
	}
	if rule, found := d.snapshot.RuleNaming(d.decision.Tool); found {
		d.decision.deny(PolicyDenied, d.joinReason(rule, ": conditions not met for ", d.action()))
	} else {
		d.decision.deny(PolicyDenied, d.joinReason("no grant for ", d.action()))
	}
	return false
}

func (d *Decider) denyByForbids() {
	forbids := d.rules.forbids
	d.denyBy(forbids, cmp.Or(Code(d.snapshot.Statements[forbids[0]].Code), PolicyDenied), "")
	d.addFindings(forbids)
}

// denyBy denies in the name of the first of the statements.
func (d *Decider) denyBy(statements []int32, code Code, detail string) {
	d.decision.deny(code, d.joinReason(d.snapshot.Statements[statements[0]].Label, detail))
	d.name(statements)
}

func (d *Decider) name(statements []int32) {
	for _, place := range statements {
		d.decision.Statements = append(d.decision.Statements, d.snapshot.Statements[place].Label)
	}
}
