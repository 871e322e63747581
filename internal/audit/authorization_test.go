package audit

import (
	"encoding/json/v2"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/audit/audittest"
)

var testOrigin = Middleware.render("1.2.3")

func typical() *Authorization {
	return &Authorization{
		Time:          time.Date(2027, 2, 9, 9, 30, 11, 204_005_999, time.FixedZone("", 3600)),
		Policy:        NewPolicy(strings.Repeat("ab", 32), 9, "acme/billing", "acme-2027"),
		CorrelationID: "rq-881204",
		SessionID:     "box-12",
		ResourceType:  "openshell.egress",
		ResourceID:    "mcp.tools.example",
		Verb:          Dotted{"tool", "repo_read"},
		Allowed:       true,
		ReasonCode:    Dotted{"middleware", "allowed"},
		Tool:          "repo_read",
		Method:        "POST",
		Path:          "/mcp",
		SandboxName:   "builder",
		Statements:    []string{"grants/repo_read"},
		Duration:      2100 * time.Nanosecond,
	}
}

func encode(t testing.TB, r *Authorization) audittest.Record {
	t.Helper()
	var e encoder
	e.authorization(testOrigin, r)
	record, err := audittest.Validate(e.buf)
	if err != nil {
		t.Fatalf("%v in\n%.3000s", err, e.buf)
	}
	return record
}

// expect compares values of a record with their JSON text.
func expect(t *testing.T, record audittest.Record, want map[string]string) {
	t.Helper()
	for path, text := range want {
		var value any
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		if got := record.Get(path); !reflect.DeepEqual(got, value) {
			t.Errorf("%s = %v, want %s", path, got, text)
		}
	}
}

func TestEveryFieldIsRecorded(t *testing.T) {
	r := typical()
	r.UserID, r.AgentID, r.Workspace = "ann@example.org", "coder", "Équipe"
	r.Verb.Name, r.Tool, r.Path = "List-Files", "List-Files", "/mcp?key=1"
	r.Allowed, r.ReasonCode, r.ErrorMessage = false, Dotted{"middleware.", "policy_denied"}, "no \"grant\"\n"
	r.Verdict, r.Run = "warn", Run{"team", "bot", 3, "user:ann"}
	r.Findings = []Finding{{Kind: "policy_verdict"}, {"pii", "", "high", 255, true}}
	r.Effects = Effects{Patches: []Patch{{"remove", "/a"}}, Headers: []HeaderMutation{{"set", "x-a"}}}
	r.Providers = []Provider{{"hr", "people", "ok", false, true, 7, "e1", 2900 * time.Microsecond}}
	expect(t, encode(t, r), map[string]string{
		"extensions.x_apf_pip": `{"providers":[{"domain":"hr","provider":"people","status":"ok","degraded":false,"cached":true,
			"age_seconds":7,"evidence_ref":"e1","latency_ms":2}]}`,
		"timestamp":            `"2027-02-09T08:30:11.204005Z"`,
		"correlation_id":       `"rq-881204"`,
		"enforcement_point_id": `"apf-policy-gateway:middleware"`,
		"component.name":       `"apf-policy-gateway-middleware"`,
		"component.version":    `"1.2.3"`,
		"session_id":           `"box-12"`,
		"user_id":              `"ann@example.org"`,
		"agent_id":             `"coder"`,
		"bundle_digest":        `"` + strings.Repeat("ab", 32) + `"`,
		"policy_revision":      `9`,
		"bundle_id":            `"acme/billing"`,
		"trust_root_id":        `"acme-2027"`,
		"resource":             `{"type":"openshell.egress","id":"mcp.tools.example"}`,
		"verb":                 `"tool.istiles"`,
		"decision":             `"deny"`,
		"error":                `{"code":"middleware.policy_denied","message":"no \"grant\"\n","retryable":false}`,
		"verdict":              `"warn"`,
		"findings":             `[{"kind":"pii","label":"","severity":"high","confidence":100}]`,
		"effects":              `{"patch_count":1,"patches":[{"path":"/a","op":"remove"}],"header_mutations":[{"name":"x-a","action":"set"}]}`,
		"extensions.x_sluice": `{"tool":"List-Files","method":"POST","path":"/mcp","sandbox_name":"builder","workspace":"Équipe",
			"run":{"namespace":"team","agent":"bot","version":3,"act":"user:ann"},"statements":["grants/repo_read"],"duration_us":3}`,
	})
}

func TestZeroRecordIsADenial(t *testing.T) {
	expect(t, encode(t, &Authorization{}), map[string]string{
		"decision": `"deny"`, "verb": `"unspecified"`, "bundle_digest": `"none"`, "error.message": `"no rejection detail recorded"`,
		"extensions": `null`, "session_id": `null`, "policy_revision": `null`,
	})
	expect(t, encode(t, &Authorization{AlwaysRevision: true}), map[string]string{"policy_revision": `0`})
}

func TestOverload(t *testing.T) {
	expect(t, encode(t, Overload(Policy{}, "box-1", 4000)), map[string]string{
		"decision": `"deny"`, "reason_code": `"middleware.capacity_exceeded"`, "session_id": `"box-1"`, "extensions.x_sluice": `{"count":4000}`,
	})
}

func TestMostSevereFindingsAreKeptInOrder(t *testing.T) {
	r := typical()
	for i := range 40 {
		r.Findings = append(r.Findings, Finding{Label: fmt.Sprint(i), Severity: "medium"})
	}
	r.Findings[0].Severity, r.Findings[39].Severity = "low", "critical"
	var got, want []any
	for _, f := range encode(t, r)["findings"].([]any) {
		got = append(got, f.(map[string]any)["label"])
	}
	for i := range 31 {
		want = append(want, fmt.Sprint(i+1))
	}
	if want = append(want, "39"); !reflect.DeepEqual(got, want) {
		t.Errorf("kept %v, want %v", got, want)
	}
}

func TestHostileRecordsKeepTheSchema(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	text := func() string { return hostile(rng) }
	either := func(valid ...string) string { return pick(rng, append(valid, "", `bad"`)...) }
	count := func() int { return pick(rng, 0, 0, 0, 0, 1, 1, 1, 2, 3, 130) }
	for range 80 {
		r := &Authorization{
			Time:          pick(rng, time.Time{}, time.Unix(rng.Int64N(1<<40)-1<<39, rng.Int64N(1e9))),
			Policy:        NewPolicy(text(), rng.Uint64(), text(), text()),
			CorrelationID: text(), SessionID: text(), UserID: text(), AgentID: text(), ResourceType: text(), ResourceID: text(),
			Verb: Dotted{text(), text()}, ReasonCode: Dotted{text(), text()}, Allowed: pick(rng, true, false),
			AlwaysRevision: pick(rng, true, false), ErrorMessage: text(), Verdict: either("warn"), Effects: Effects{PayloadReplaced: pick(rng, true, false)},
			Tool: text(), Method: text(), Path: text(), SandboxName: text(), Workspace: text(),
			Run: Run{text(), text(), rng.Int64() - 1<<62, text()}, Duration: pick[time.Duration](rng, -1, 1, math.MaxInt64),
		}
		for range count() {
			r.Findings = append(r.Findings, Finding{pick(rng, text(), "policy_verdict"), text(), either("high"), uint8(rng.Int()), true})
			r.Statements = append(r.Statements, pick(rng, text(), "a", "b", "c", "d", "e"))
			r.Providers = append(r.Providers, Provider{text(), text(), text(), true, false, rng.Int64() - 1<<62, text(), -1})
		}
		for range count() {
			r.Effects.Patches = append(r.Effects.Patches, Patch{either("add", "remove"), text()})
			r.Effects.Headers = append(r.Effects.Headers, HeaderMutation{either("set", "add"), text()})
		}
		if got := encode(t, r)["decision"]; (got == "allow") != r.Allowed {
			t.Fatalf("decision %v for Allowed %v", got, r.Allowed)
		}
	}
}

func TestReusedEncoderFollowsTheClock(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	var e encoder
	at := time.Unix(0, 0)
	for range 1000 {
		e.buf = e.buf[:0]
		e.timestamp(at)
		if want := at.UTC().Format(`,"timestamp":"2006-01-02T15:04:05.000000Z"`); string(e.buf) != want {
			t.Fatalf("got %s, want %s", e.buf, want)
		}
		at = at.Add(time.Duration(rng.Int64N(2e9) - 5e8))
	}
}

func TestHexDigits(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 1000 {
		n := rng.Uint32()
		if got, want := fmt.Sprintf("%x", hexDigits(n)), fmt.Sprintf("%x", fmt.Sprintf("%08x", n)); got != want {
			t.Fatalf("hexDigits(%08x) = %s, want %s", n, got, want)
		}
	}
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	denial := typical()
	denial.Allowed, denial.ErrorMessage, denial.CorrelationID = false, `forbidden by "größe"`, ""
	denial.Verb.Name, denial.ResourceID, denial.UserID = "Search-Repositories-By-Owner", "helpdesk-api.corp.example.org", "Ann Lee"
	denial.Findings = []Finding{{Kind: "pii", Severity: "low"}}
	denial.Providers = []Provider{{Domain: "hr", Provider: "people", Status: "ok", EvidenceRef: "e1"}}
	var e encoder
	for _, r := range []*Authorization{typical(), denial} {
		if n := testing.AllocsPerRun(100, func() { e.buf = e.buf[:0]; e.authorization(testOrigin, r) }); n != 0 {
			t.Errorf("%v allocations for %s", n, e.buf)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	var e encoder
	r := typical()
	for b.Loop() {
		e.buf = e.buf[:0]
		e.authorization(testOrigin, r)
	}
	if record, err := audittest.Validate(e.buf); err != nil || record["verb"] != "tool.repo_read" {
		b.Fatalf("%v in %s", err, e.buf)
	}
}
