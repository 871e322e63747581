package pip

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/eval"
)

const maxCorrelationID = 256

// Enrichment gathers the facts for one request at a time, and allocates only for
// a lookup. The zero Enrichment is ready. It must not be copied.
type Enrichment struct {
	stage   *Stage
	inquiry inquiry
	// results and domains are by the provider's place. A Result without an answer is still open.
	results []Result
	domains []eval.Value
	facts   eval.Value

	question []byte
	lookups  []lookup
	failed   *Result
}

// lookup is a question that a provider must be asked. It can outlive its request,
// so it points into none.
type lookup struct {
	provider                           *provider
	question, sandboxID, correlationID string
}

// Begin settles what needs no lookup, and reports whether anything is left for Wait.
func (e *Enrichment) Begin(stage *Stage, subject *Subject, contents Contents) (mustWait bool) {
	if e.stage != stage {
		e.bind(stage)
	}
	e.inquiry.Subject, e.inquiry.contents, e.failed = *subject, contents, nil
	for _, p := range stage.providers {
		if result := &e.results[p.place]; e.consult(p, result) && result.denies() {
			clear(e.results[p.place+1:])
			e.failed, e.lookups = result, e.lookups[:0]
			break
		}
	}
	e.inquiry.Subject = Subject{}
	return len(e.lookups) > 0
}

func (e *Enrichment) bind(stage *Stage) {
	e.stage, e.results, e.domains = stage, make([]Result, len(stage.providers)), nil
	for i := range e.results {
		e.domains = append(e.domains, domainRecord(&e.results[i]))
	}
	e.facts = eval.Record((*facts)(e))
}

// consult settles a result, or queues a lookup and reports false.
func (e *Enrichment) consult(p *provider, result *Result) (settled bool) {
	about := &e.inquiry
	var known *answer
	switch {
	case !p.applies(&about.Subject):
		known = notAsked
	case len(about.CorrelationID) > maxCorrelationID:
		known = invalidInput
	default:
		e.question, known = p.source.appendQuestion(e.question[:0], about)
	}
	if known != nil {
		p.settle(result, known)
		return true
	}
	if cached, kept := p.cache.load(e.question); cached != nil {
		p.settle(result, cached)
		result.Cached, result.AgeSeconds = true, int64((cached.age+kept)/time.Second)
		return true
	}
	*result = Result{}
	e.lookups = append(e.lookups, lookup{p, string(e.question), strings.Clone(about.SandboxID), strings.Clone(about.CorrelationID)})
	return false
}

// Wait makes the lookups side by side. It returns when all have ended, or one denies.
func (e *Enrichment) Wait() {
	type arrival struct {
		provider *provider
		answer   *answer
	}
	began := time.Now()
	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	arrivals := make(chan arrival, len(e.lookups))
	for _, l := range e.lookups {
		go func() {
			ctx, cancel := context.WithDeadline(ctx, began.Add(l.provider.timeout))
			defer cancel()
			arrivals <- arrival{l.provider, l.provider.flights.await(ctx, l)}
		}()
	}
	for range e.lookups {
		next := <-arrivals
		result := &e.results[next.provider.place]
		next.provider.settle(result, next.answer)
		if result.Latency = time.Since(began); result.denies() {
			e.failed = result
			break
		}
	}
	clear(e.lookups)
	e.lookups = e.lookups[:0]
}

// Finish returns the results in order of registration, which are valid until Begin.
// If a failure denies the request, it comes last and open lookups are left out.
func (e *Enrichment) Finish() (results []Result, failed *Result) {
	if e.failed == nil {
		return e.results, nil
	}
	last := *e.failed
	*e.failed = Result{}
	results = append(slices.DeleteFunc(e.results, func(r Result) bool { return r.answer == nil }), last)
	return results, &results[len(results)-1]
}

// Facts returns the record of every domain, for a request that no failure denied.
func (e *Enrichment) Facts() eval.Value { return e.facts }

type facts Enrichment

func (f *facts) Attribute(_ *eval.Env, name string) eval.Value {
	for place, p := range f.stage.providers {
		if p.domain == name {
			return f.domains[place]
		}
	}
	return eval.Absent()
}

func (f *facts) Names(*eval.Env) (names []string) {
	for _, p := range f.stage.providers {
		names = append(names, p.domain)
	}
	return names
}
