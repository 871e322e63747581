package admission

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

const (
	box     operation = `{"name":"box","spec":{}}`
	docsBox operation = `{"name":"box","spec":{},"labels":{"purpose":"docs"}}`
)

func TestTeamsGetTheirOwnContainmentAndRules(t *testing.T) {
	g := newFleet(t).serve(1, nil, e2e.InsecureMiddleware...)
	middleware := middlewarev1.NewSupervisorMiddlewareClient(g.server.Dial(t, "middleware"))
	for _, c := range []struct {
		subject, roles, rules string
		decision              middlewarev1.Decision
	}{
		{"ann", "staff,payments", "ledger", middlewarev1.Decision_DECISION_ALLOW},
		{"cy", "payments", "ledger", middlewarev1.Decision_DECISION_DENY},
		{"ann", "web", "wiki", middlewarev1.Decision_DECISION_DENY},
	} {
		policy := g.as(c.subject, c.roles).create(docsBox).policy(t, "spec", "policy")
		request, err := (&cases.Request{}).Evaluation("box", "request-1")
		must(t, err)
		request.Config = policy.NetworkMiddlewares["rules"].Config
		result, err := middleware.EvaluateHttpRequest(t.Context(), request)
		if err != nil || rulesOf(policy) != c.rules || result.Decision != c.decision {
			t.Errorf("%+v: policy %v\nresult %v, %v", c, policy, result, err)
		}
	}
	g.as("bob", "web").modify("CreateSandbox", box, "inject_denied.no_binding")
	g.as("eve", "").modify("CreateSandbox", docsBox, "inject_denied.no_binding")
	g.caller = map[string]string{"kind": "sandbox", "roles": "payments"}
	g.modify("CreateSandbox", box, "inject_denied.no_binding")
}

func TestValidateRefuses(t *testing.T) {
	f := newFleet(t)
	ann, newer := f.serve(1, nil).as("ann", "payments"), f.serve(2, nil).as("ann", "payments")
	op := ann.admit("CreateSandbox", docsBox)
	for changes, code := range map[string]string{
		`{"spec":{"policy":{"process":{"runAsUser":"1"}}}}`:     "spec_digest_mismatch",
		`{"spec":{"policy":null}}`:                              "spec_digest_mismatch",
		`{"annotations":{"` + tokenKey + `":null}}`:             "provenance_missing",
		`{"annotations":{"` + tokenKey + `":"a.b.c"}}`:          "provenance_invalid",
		`{"annotations":{"` + prefix + `policy-version":"99"}}`: "provenance_invalid",
		`{"annotations":{"` + prefix + `correlation-id":null}}`: "provenance_invalid",
		`{"name":"other"}`:                         "wrong_sandbox",
		`{"workspaceScope":{"workspace":"other"}}`: "wrong_sandbox",
	} {
		if reason := ann.validate("CreateSandbox", op.with(t, changes), "validate_denied."+code); reason != "sandbox policy integrity check failed" {
			t.Errorf("%s: %s", code, reason)
		}
	}
	newer.validate("CreateSandbox", op, "validate_denied.provenance_stale")
	ann.as("bob", "web").validate("CreateSandbox", op, "validate_denied.wrong_policy")
	ann.as("cy", "payments").validate("CreateSandbox", op, "validate_denied.wrong_policy")
	ann.as("eve", "").validate("CreateSandbox", op, "validate_denied.wrong_policy")
	ann.as("dee", "web").validate("CreateSandbox", ann.as("bob", "web").admit("CreateSandbox", docsBox), "validate_denied.wrong_creator")
}

func TestRefreshFollowsTheCreator(t *testing.T) {
	f := newFleet(t)
	older, newer := f.serve(1, nil), f.serve(2, []string{"wiki:", "handbook:"}).as("refresher", "payments")
	created := older.as("bob", "web").create(`{"labels":{"purpose":"docs"}}`)
	name := created.get(t, "name").GetStringValue()
	if !strings.HasPrefix(name, "sandbox-") || len(name) > 19 {
		t.Fatalf("an unnamed sandbox is called %q", name)
	}
	token := created.token(t)
	for range 2 {
		updated := newer.admit("UpdateConfig", refresh(t, name, token))
		if token = updated.token(t); rulesOf(updated.policy(t, "policy")) != "handbook" {
			t.Errorf("updated as %s", updated)
		}
	}
	older.modify("UpdateConfig", refresh(t, name, token), "govern_denied.revision_lowered")

	anns := older.as("ann", "payments").create(box).token(t)
	for _, op := range []operation{
		refresh(t, name, ""),
		refresh(t, name, anns),
		refresh(t, "box", anns[:len(anns)-4]+"AAAA"),
		refresh(t, "box", anns).with(t, `{"workspaceScope":{"workspace":"other"}}`),
	} {
		newer.modify("UpdateConfig", op, "govern_denied.creator_unknown")
	}
	if act := newer.admit("UpdateConfig", refresh(t, "box", anns)).get(t, "policy", "networkMiddlewares", "rules", "config", "act"); act.GetStringValue() != "user:ann" {
		t.Errorf("act: %v", act)
	}
	// The sandbox's own token stands against an older one that the caller shows.
	older.state = `{"metadata":` + refresh(t, name, token) + `}`
	older.validate("UpdateConfig", older.modify("UpdateConfig", refresh(t, name, created.token(t)), "policy_injected"), "validate_denied.revision_lowered")

	crowded := older.as("ann", strings.Repeat("role,", 2000)+"payments").create(box)
	newer.modify("UpdateConfig", refresh(t, "box", crowded.token(t)), "govern_denied.creator_unknown")
}

func TestTokenOfADeletedNamesake(t *testing.T) {
	f := newFleet(t)
	witness, other, strict := f.serve(1, nil), f.serve(1, nil), f.serve(1, nil, "--openshell-refresher-subject", "refresher")
	replay := refresh(t, "box", witness.as("ann", "payments").create(box).token(t))
	bobs := witness.as("bob", "web").create(docsBox)

	witness.as("bob", "web").modify("UpdateConfig", replay, "govern_denied.creator_unknown")
	strict.as("bob", "web").modify("UpdateConfig", replay, "govern_denied.creator_unknown")
	// A server that did not see the second creation relies on the current state.
	forged := other.modify("UpdateConfig", replay, "policy_injected")
	witness.validate("UpdateConfig", forged, "validate_denied.wrong_sandbox")
	other.state = `{"metadata":` + bobs + `}`
	other.validate("UpdateConfig", forged, "validate_denied.wrong_creator")

	for _, g := range []gateway{witness, other, strict} {
		g.as("refresher", "").admit("UpdateConfig", refresh(t, "box", bobs.token(t)))
	}
}

func TestDriverConfig(t *testing.T) {
	g := newFleet(t).serve(1, nil, "--openshell-compute-driver", "podman").as("ann", "payments,mounter")
	mounts := func(source, rest string) string {
		return fmt.Sprintf(`{"mounts":[{"type":"bind","source":%q,"target":"/sandbox/data/"%s}]}`, source, rest)
	}
	judge := func(g gateway, config, code string) {
		t.Helper()
		op := docsBox.with(t, `{"spec":{"template":{"driverConfig":`+config+`}}}`)
		g.validate("CreateSandbox", g.modify("CreateSandbox", op, "policy_injected"), code)
	}
	const readOnly, noMatch = `,"read_only":true`, "driver_config.denied.no_match"
	good := mounts("/srv/data/a", readOnly)
	for block, code := range map[string]string{
		`{}`:                                    "validate_allowed",
		good:                                    "validate_allowed",
		mounts("/srv/data/a/../b", readOnly):    "validate_allowed",
		mounts("/srv/data/../../etc", readOnly): noMatch,
		mounts("/srv/database", readOnly):       noMatch,
		mounts("/srv/data/a", ""):               noMatch,
		mounts("/srv/data/a", readOnly+`,"options":"rw"`):  noMatch,
		mounts("/srv/data/a", readOnly+`},{"type":"bind"`): noMatch,
		`{"privileged":true,` + good[1:]:                   noMatch,
		good + `,"docker":` + good:                         "driver_config.denied.multiple_drivers",
		`{},"docker":` + good:                              "driver_config.denied.wrong_driver",
	} {
		judge(g, `{"podman":`+block+`}`, code)
	}
	judge(g.as("ann", "payments"), `{"podman":`+good+`}`, noMatch)
	judge(g.as("bob", "web,mounter"), `{"podman":`+good+`}`, "driver_config.denied.no_rule")
	g.validate("CreateSandbox", g.modify("CreateSandbox", `{"workloadTemplate":"t"}`, "policy_injected"), "driver_config.denied.template")
}
