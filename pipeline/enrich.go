package pipeline

import (
	"context"

	"github.com/sluice/sluice/internal/body"
	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/pip"
)

var noFacts = eval.Record(eval.Fields{})

func (d *Decider) facts() eval.Value {
	if d.Providers == nil {
		return noFacts
	}
	return d.enrichment.Facts()
}

// enrich gathers the providers' facts. It reports false after denying.
func (d *Decider) enrich(ctx context.Context) bool {
	request, decision := d.request, &d.decision
	subject := pip.Subject{
		CorrelationID: request.ID, Server: decision.Server, Tool: decision.Tool, Action: d.action(),
		SandboxID: request.SandboxID, Attested: request.Attested, Run: pip.Run(request.Run),
		Scheme: request.Scheme, Host: decision.Host, Method: decision.Method, Path: decision.Path,
	}
	if direct := request.Direct; direct != nil {
		subject.User, subject.Capability, subject.AgentType = direct.Subject, direct.Verb, direct.AgentType
	}
	rested := false
	if d.enrichment.Begin(d.Providers, &subject, (*contents)(d)) {
		if rested = d.holdsWorker; rested {
			d.Workers.Release(1)
		}
		d.enrichment.Wait()
	}
	var failed *pip.Result
	switch decision.Providers, failed = d.enrichment.Finish(); {
	case failed != nil:
		decision.deny(PolicyDenied, failed.Reason())
	case rested && !d.Workers.Acquire(ctx, 1):
		decision.Refuse(CapacityExceeded)
	default:
		return true
	}
	return false
}

// contents is a Decider as the lookup keys of providers see it.
type contents Decider

func (c *contents) Argument(name string) eval.Value { return (*Decider)(c).argument(name) }

func (c *contents) Header(name string) eval.Value {
	switch lines := (*Decider)(c).headerValues(make([]string, 0, 4), name); len(lines) {
	case 0:
		return eval.Absent()
	case 1:
		return eval.String(lines[0])
	}
	return eval.Failed("receivers could take any of the header's lines")
}

func (c *contents) Member(path *pip.BodyPath) eval.Value {
	if c.body.Shape < body.JSON {
		return (*Decider)(c).selectOutsideJSON(path.Pointer)
	}
	c.keyPath = c.body.Select(&path.Selection, c.keyPath)
	selected := c.keyPath[path.Place]
	clear(c.keyPath)
	return eval.FromMember(selected.Value, selected.Match, &c.body.Arena)
}
