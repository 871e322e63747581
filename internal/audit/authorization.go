package audit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxFindings   = 32
	maxEdits      = 64
	maxElements   = 100 // of an array in an extension
	maxConfidence = 100
)

var severities = [...]string{"low", "medium", "high", "critical"}

func (e *encoder) authorization(origin string, r *Authorization) {
	e.envelope(origin, r.Time, r.CorrelationID)
	e.policy(r.Policy)
	if r.AlwaysRevision && !r.Policy.hasRevision {
		e.raw(`,"policy_revision":0`)
	}
	e.subject(r.SessionID, r.UserID, r.AgentID)
	e.raw(`,"event_type":"authorization"`)
	e.resource(r.ResourceType, r.ResourceID)
	e.dotted(`,"verb":`, r.Verb)
	e.decisionID(r.DecisionID)
	e.decision(r)
	hasVerdict := r.Verdict == "allow" || r.Verdict == "warn" || r.Verdict == "escalate"
	if hasVerdict {
		e.quoted(`,"verdict":`, r.Verdict)
	}
	if len(r.Findings) > 0 {
		e.findings(r.Findings, hasVerdict)
	}
	e.effects(&r.Effects)
	e.extension(r)
	e.raw("}\n")
}

func (e *encoder) decisionID(id string) {
	if id == "" {
		e.randomID(`,"decision_id":"dec_`)
	} else {
		e.identifier(`,"decision_id":`, id, idProfile)
	}
}

func (e *encoder) decision(r *Authorization) {
	if r.Allowed {
		e.dotted(`,"decision":"allow","reason_code":`, r.ReasonCode)
		return
	}
	e.raw(`,"decision":"deny"`)
	e.refusal(r.ReasonCode, r.ErrorMessage)
	e.raw(`,"retryable":false}`)
}

// findings writes the most severe in their own order; of equals, the earliest.
func (e *encoder) findings(findings []Finding, hasVerdict bool) {
	// The schema forbids saying the verdict twice.
	repeatsVerdict := func(f Finding) bool { return hasVerdict && f.Kind == "policy_verdict" }
	rank := func(f Finding) int { return max(slices.Index(severities[:], f.Severity), 0) }

	var quota [len(severities)]int
	for _, f := range findings {
		if !repeatsVerdict(f) {
			quota[rank(f)]++
		}
	}
	for room, i := maxFindings, len(quota)-1; i >= 0; i-- {
		quota[i] = min(quota[i], room)
		room -= quota[i]
	}

	list := e.open(`,"findings":`)
	for _, f := range findings {
		severity := rank(f)
		if repeatsVerdict(f) || quota[severity] == 0 {
			continue
		}
		quota[severity]--
		e.text(`,{"kind":`, f.Kind, labelLimit)
		e.text(`,"label":`, f.Label, labelLimit)
		e.quoted(`,"severity":`, severities[severity])
		if f.HasConfidence {
			e.uint(`,"confidence":`, uint64(min(f.Confidence, maxConfidence)))
		}
		e.raw("}")
	}
	e.close(list, "[]")
}

func (e *encoder) effects(effects *Effects) {
	if !effects.PayloadReplaced && len(effects.Patches)+len(effects.Headers) == 0 {
		return
	}
	object := e.open(`,"effects":`)
	if effects.PayloadReplaced {
		e.raw(`,"payload_replaced":true`)
	} else if len(effects.Patches) > 0 {
		e.patches(effects.Patches)
	}
	list := e.open(`,"header_mutations":`)
	for _, h := range first(effects.Headers, maxEdits) {
		if h.Action == "set" || h.Action == "add" || h.Action == "remove" {
			e.text(`,{"name":`, cmp.Or(h.Name, unspecified), labelLimit)
			e.quoted(`,"action":`, h.Action)
			e.raw("}")
		}
	}
	e.close(list, "[]")
	e.close(object, "{}")
}

func (e *encoder) patches(patches []Patch) {
	e.uint(`,"patch_count":`, uint64(len(patches)))
	list := e.open(`,"patches":`)
	for _, p := range first(patches, maxEdits) {
		if p.Op == "add" || p.Op == "replace" || p.Op == "remove" {
			e.text(`,{"path":`, p.Path, labelLimit)
			e.quoted(`,"op":`, p.Op)
			e.raw("}")
		}
	}
	e.close(list, "[]")
}

func (e *encoder) extension(r *Authorization) {
	extensions := e.open(`,"extensions":`)
	object := e.open(`,"x_sluice":`)
	path, _, _ := strings.Cut(head(r.Path), "?")
	e.detail(`,"server":`, r.Server)
	e.detail(`,"tool":`, r.Tool)
	e.detail(`,"method":`, r.Method)
	e.detail(`,"path":`, path)
	if r.Run != (Run{}) {
		e.run(&r.Run)
	}
	e.detail(`,"sandbox_name":`, r.SandboxName)
	e.detail(`,"workspace":`, r.Workspace)
	e.names(`,"statements":`, r.Statements)
	e.names(`,"removed":`, r.Removed)
	e.names(`,"approvals":`, r.Approvals)
	if r.Duration > 0 {
		e.uint(`,"duration_us":`, uint64((r.Duration-1)/time.Microsecond+1))
	}
	if r.Count > 0 {
		e.uint(`,"count":`, r.Count)
	}
	e.close(object, "{}")
	if len(r.Providers) > 0 {
		e.providers(r.Providers)
	}
	e.close(extensions, "{}")
}

func (e *encoder) names(lead string, names []string) {
	if len(names) == 0 {
		return
	}
	list := e.open(lead)
	for _, name := range first(names, maxElements) {
		e.detail(",", name)
	}
	e.close(list, "[]")
}

func (e *encoder) providers(providers []Provider) {
	list := e.open(`,"x_apf_pip":{"providers":`)
	for _, p := range first(providers, maxElements) {
		e.text(`,{"domain":`, p.Domain, detailLimit)
		e.text(`,"provider":`, p.Provider, detailLimit)
		e.text(`,"status":`, p.Status, detailLimit)
		e.bool(`,"degraded":`, p.Degraded)
		e.bool(`,"cached":`, p.Cached)
		e.uint(`,"age_seconds":`, uint64(max(p.AgeSeconds, 0)))
		e.detail(`,"evidence_ref":`, p.EvidenceRef)
		e.uint(`,"latency_ms":`, uint64(max(p.Latency.Milliseconds(), 0)))
		e.raw("}")
	}
	e.close(list, "[]")
	e.raw("}")
}

func (e *encoder) run(run *Run) {
	object := e.open(`,"run":`)
	e.detail(`,"namespace":`, run.Namespace)
	e.detail(`,"agent":`, run.Agent)
	if run.Version != 0 {
		e.raw(`,"version":`)
		e.buf = strconv.AppendInt(e.buf, run.Version, 10)
	}
	e.detail(`,"act":`, run.Act)
	e.close(object, "{}")
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }
