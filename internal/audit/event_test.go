package audit

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/audit/audittest"
)

func encodeEvent(t *testing.T, component Component, event *Event) audittest.Record {
	t.Helper()
	var e encoder
	e.event(component.render("1"), event)
	record, err := audittest.Validate(e.buf)
	if err != nil {
		t.Fatalf("%v in\n%.3000s", err, e.buf)
	}
	return record
}

func TestEachTypeRecordsWhatItMay(t *testing.T) {
	full := Event{
		Outcome: Refused, ReasonCode: "a.b", Policy: NewPolicy("abc", 3, "b", "k"), UserID: "ann", ResourceType: "t", ResourceID: "r",
		Verb: "v.w", ErrorMessage: "no", RejectionReasons: []string{"x.y", "x.Yy", "z"},
		CallerKind: "supervisor", CallerSandboxID: "one", ClaimedSandboxID: "two", Patches: []Patch{{"add", "/p"}},
		Count: 2, Details: []Detail{{"team", "web"}, {"team", "again"}, {"api_token", "t"}, {"count", "9"}, {"empty", ""}},
	}
	for eventType, want := range map[string]map[string]string{
		Authentication:       {"caller_kind": `"supervisor"`, "caller_sandbox_id": `"one"`, "claimed_sandbox_id": `"two"`},
		PolicyActivation:     {"policy_revision": `3`, "outcome": `"refused"`},
		PolicyVerification:   {"rejection_reasons": `["x.y","z"]`},
		PolicyRefresh:        {"user_id": `"ann"`, "runtime_substrate": `"none"`},
		PolicyServiceStartup: {"security_state": `"degraded"`, "rejection_reasons": `["x.y","z"]`},
		PolicyInjection:      {"effects": `{"patch_count":1,"patches":[{"path":"/p","op":"add"}]}`},
		AdmissionValidation:  {"resource": `{"type":"t","id":"r"}`},
		ConfigGovernance:     {"verb": `"v.w"`},
	} {
		full.Type = eventType
		want["error"], want["extensions"] = `{"code":"a.b","message":"no"}`, `{"x_sluice":{"team":"web","count":2}}`
		expect(t, encodeEvent(t, Service, &full), want)
	}
	if open(t, t.TempDir()).AppendEvent(&Event{Type: "authorization"}) == nil {
		t.Error("an unknown type was recorded")
	}
}

func TestHostileEventsKeepTheSchema(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	text := func() string { return pick(rng, "", hostile(rng), hostile(rng)) }
	for _, eventType := range slices.Sorted(maps.Keys(layouts)) {
		for range 60 {
			event := &Event{
				Type: eventType, Outcome: pick(rng, Success, Refused, Failure, text()), ReasonCode: text(),
				Policy:        pick(rng, Policy{}, NewPolicy(text(), rng.Uint64(), text(), text())),
				CorrelationID: text(), UserID: text(), SessionID: text(), AgentID: text(),
				ResourceType: text(), ResourceID: text(), Verb: text(), ErrorMessage: text(), Count: rng.Uint64N(3),
				CallerKind: pick(rng, "supervisor", text()), CallerSandboxID: text(), ClaimedSandboxID: text(),
			}
			for i := range pick(rng, 0, 0, 0, 0, 1, 1, 2, 3, 3, 130) {
				key := "k" + string(rune('a'+i%26)) + string(rune('a'+i/26))
				event.RejectionReasons = append(event.RejectionReasons, pick(rng, key, "same", text()))
				event.Patches = append(event.Patches, Patch{pick(rng, "add", "move"), text()})
				event.Details = append(event.Details, Detail{pick(rng, key, key, key, "same", "count", "raw_body", text()), text()})
			}
			if got := encodeEvent(t, pick(rng, Gateway, Middleware, Interceptor, Service), event)["event_type"]; got != eventType {
				t.Fatalf("a %s became %v", eventType, got)
			}
		}
	}
}
