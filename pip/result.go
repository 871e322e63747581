package pip

import (
	"time"

	"github.com/sluice/sluice/internal/eval"
)

// Result is what one provider gave one request.
type Result struct {
	// Place is the provider's in Stage.Names.
	Place            int
	Provider, Domain string
	Status           Status
	// Degraded says that the lookup failed and the decision went on without it.
	Degraded bool
	Cached   bool
	// AgeSeconds is the age that the provider stated, plus the time in the cache.
	AgeSeconds  int64
	EvidenceRef string
	// Latency is how long the request waited.
	Latency time.Duration

	answer *answer
}

// Reason returns the text of the denial that a failed lookup causes.
func (r *Result) Reason() string { return "pip_" + r.Status.String() + ":" + r.Provider }

func (p *provider) settle(r *Result, a *answer) {
	*r = Result{
		Place: p.place, Provider: p.name, Domain: p.domain, Status: a.status, Degraded: a.severity == degradable && p.degrades,
		AgeSeconds: int64(a.age / time.Second), EvidenceRef: a.evidence, answer: a,
	}
}

func (r *Result) denies() bool { return r.answer.severity != answered && !r.Degraded }

const metaName = "_meta"

// domain is context.<domain>: a Result's claims, which requests share, and its
// provenance, which is each one's own.
type domain struct {
	result *Result
	meta   eval.Value
}

func domainRecord(r *Result) eval.Value { return eval.Record(&domain{r, eval.Record((*meta)(r))}) }

func (d *domain) Attribute(env *eval.Env, name string) eval.Value {
	if name == metaName {
		return d.meta
	}
	return d.result.answer.claims.Attribute(env, name)
}

func (d *domain) Names(env *eval.Env) []string {
	return append(d.result.answer.claims.Names(env), metaName)
}

// meta is context.<domain>._meta.
type meta Result

func (m *meta) Attribute(_ *eval.Env, name string) eval.Value {
	switch name {
	case "provider":
		return eval.String(m.Provider)
	case "status":
		return eval.String(m.Status.String())
	case "degraded":
		return eval.Bool(m.Degraded)
	case "verified":
		return eval.Bool(m.answer.verified)
	case "cached":
		return eval.Bool(m.Cached)
	case "age_seconds":
		return eval.Long(m.AgeSeconds)
	case "evidence_ref":
		if m.EvidenceRef != "" {
			return eval.String(m.EvidenceRef)
		}
	}
	return eval.Absent()
}

func (*meta) Names(*eval.Env) []string {
	return []string{"provider", "status", "degraded", "verified", "cached", "age_seconds", "evidence_ref"}
}
