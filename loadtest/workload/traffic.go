package workload

import (
	"bytes"
	"fmt"
	"math"
	"net"
	"net/url"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/sluice/sluice/author/cases"
)

// aim is what a request is built to provoke. It only steers the building: the
// expected answer comes from the policy.
type aim string

const (
	ordinary      aim = "ordinary"
	personalData  aim = "personal data"
	partnerPath   aim = "partner path"
	longListing   aim = "long listing"
	leakedSecret  aim = "leaked secret"
	forbiddenHost aim = "forbidden host"
	forbiddenCall aim = "forbidden call"
	unmetGrant    aim = "conditions not met"
	unknownTool   aim = "unknown tool"
)

// mix is the aims of every fifty requests. A model request is ordinary where
// the aim needs a tool.
var mix = slices.Concat(
	slices.Repeat([]aim{ordinary}, 36),
	slices.Repeat([]aim{personalData}, 3),
	slices.Repeat([]aim{partnerPath, leakedSecret, forbiddenCall, unmetGrant}, 2),
	[]aim{longListing, forbiddenHost, unknownTool},
)

// Cases makes the workload's requests, each with the answer that it must get.
// No two bodies are alike. Each call builds them all afresh.
func (w *Workload) Cases() []cases.Case {
	t := newTraffic(w)
	deck, shuffler := slices.Clone(mix), newDice(w.spec.Seed, deckStream)
	all := make([]cases.Case, w.spec.Requests)
	for i := range all {
		if i%len(deck) == 0 {
			shuffler.Shuffle(len(deck), func(a, b int) { deck[a], deck[b] = deck[b], deck[a] })
		}
		all[i] = t.newCase(i, deck[i%len(deck)])
	}
	return all
}

// traffic builds a workload's requests.
type traffic struct {
	*Workload
	// toolRules and hostRules index the rules that are whole enough to aim at.
	toolRules, hostRules []int
	compressor           *gzip.Writer
}

func newTraffic(w *Workload) *traffic {
	t := &traffic{Workload: w, compressor: gzip.NewWriter(nil)}
	for i, rule := range w.policy.Rules {
		switch {
		case rule.host != "" && len(rule.Statements) > partnerStamp:
			t.hostRules = append(t.hostRules, i)
		case !rule.Control && len(rule.Statements) == toolRuleLength:
			t.toolRules = append(t.toolRules, i)
		}
	}
	return t
}

func (t *traffic) newCase(serial int, a aim) cases.Case {
	d := newDice(t.spec.Seed, firstRequestStream+serial)
	spec := t.spec.forOneRequest(d)
	r := newRequest(d, serial)
	r.aimAtHost(t.policy.Rules, d.pick(t.hostRules...), a)
	if spec.Shape == ToolCalls {
		r.aimAtTool(t.policy.Rules, d.pick(t.toolRules...), a)
	}
	r.aimAtContent(t.policy, a)
	r.writeBody(spec)

	request := cases.Request{
		URL:     r.url(),
		Method:  r.facts[methodField],
		Headers: r.headers(),
		Body:    r.body.bytes,
	}
	want := t.policy.decide(r)
	if spec.Gzip {
		request.Body = t.compress(request.Body)
		request.Headers = append(request.Headers, cases.Header{Name: "content-encoding", Value: "gzip"})
		if want.Body != nil {
			want.Headers = append(want.Headers, "remove content-encoding")
		}
	}
	return cases.Case{Name: fmt.Sprintf("request %d (%s)", serial, a), Request: request, Want: want}
}

// forOneRequest settles what a Mixed workload leaves open.
func (s Spec) forOneRequest(d dice) Spec {
	if s.Shape != Mixed {
		return s
	}
	largest := min(s.BodyBytes, 2000)
	s.Shape = ToolCalls
	if d.oneIn(8) {
		largest, s.Shape = s.BodyBytes, ModelRequests
		s.Text = d.pick(ProseAndCode, ProseAndCode, ProseAndCode, CJK, Base64)
		s.Gzip = s.Gzip || d.oneIn(8)
	}
	// Every order of magnitude is as likely as another.
	s.BodyBytes = int(MinBodyBytes * math.Pow(float64(largest)/MinBodyBytes, d.Float64()))
	return s
}

func (r *request) headers() []cases.Header {
	return []cases.Header{
		{Name: "content-type", Value: "application/json"},
		{Name: "accept", Value: "application/json, text/event-stream"},
		{Name: "user-agent", Value: r.fill("agent/1.$d.$d")},
	}
}

func (r *request) url() string {
	u := url.URL{Scheme: "https", Host: r.facts[hostField], Path: r.facts[pathField], RawQuery: r.facts[queryField]}
	if port := r.facts[portField]; port != httpsPort {
		u.Host = net.JoinHostPort(u.Host, port)
	}
	return u.String()
}

func (t *traffic) compress(body []byte) []byte {
	var packed bytes.Buffer
	t.compressor.Reset(&packed)
	// Writes to a bytes.Buffer do not fail.
	_, _ = t.compressor.Write(body)
	_ = t.compressor.Close()
	return packed.Bytes()
}
