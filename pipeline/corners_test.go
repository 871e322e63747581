package pipeline

import (
	"fmt"
	"strings"
	"testing"
)

func TestCorners(t *testing.T) {
	const (
		detectors = `{kind: PolicyAnnotator, metadata: {name: a}, spec: {annotations: [
			{name: size, output: integer, rules: [{field: body_text, op: length}]},
			{name: mail, output: bool, rules: [{field: body_text, op: contains, substring: ana@corp}]},
			{name: role, output: bool, rules: [{field: body_json.user.role, op: equals, value: x}, {field: body_json.a~b, op: equals, value: x}]}]}}`
		effects = `{kind: PolicyEffect, metadata: {name: hide}, spec: {body: {redact: [{annotation: mail}]}}}
---
{kind: PolicyEffect, metadata: {name: stamp}, spec: {headers: [{name: x-a, action: remove}]}}
---
{kind: PolicyFinding, metadata: {name: f}, spec: {type: t, severity: low}}`
	)
	forbid := func(condition string) string {
		return permitAll + `@id("f") forbid (principal, action, resource) when { ` + condition + " };"
	}
	sent := func(text string) Request { return Request{Body: []byte(text)} }
	call := func(arguments string) Request { return Request{Body: toolCall("t", arguments)} }
	var many strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&many, `"k%d":"v",`, i)
	}
	zeros := func(n int) string { return `{"p":[` + strings.Repeat("0,", n) + "0]}" }
	for name, test := range map[string]struct {
		definition string
		request    Request
		want       string
	}{
		"text behind a false mark":         {forbid(`context.body_text like "*DROP*"`), sent("\xff\xfeDROP"), "r/f"},
		"its length":                       {forbid("context.annotations.size > 5"), sent("\xff\xfeabcdef"), "r/f"},
		"very many arguments, whole":       {forbid("context.args == {}"), call("{" + many.String() + `"z":1}`), "allow"},
		"a long array beside a string":     {forbid(`context.args.p == "v" || context.args.p.contains(1)`), call(zeros(600_000)), "allow"},
		"a long array beside a set":        {forbid("context.args.p == [1]"), call(zeros(600_000)), "r/f: evaluation error"},
		"a shorter one":                    {forbid("context.args.p == [0] && context.args.p.containsAll([0])"), call(zeros(1000)), "r/f"},
		"an absent constant on the right":  {permitAll + `@apf_effect("stamp") permit (principal, action, resource) when { context.args.n > context.annotations.none };`, call(`{"n":1}`), "allow"},
		"a string over two lines":          {forbid("context.body_text == \"a\nb\""), sent("a\nb"), "r/f"},
		"a tilde in a selector":            {forbid("context.annotations.role"), sent(`{"a~b":"x"}`), "r/f"},
		"a repeat behind another case":     {permitAll, sent(`{"user":1,"User":0,"user":2}`), fixedReasons[UnreadableBody]},
		"later values that share a parent": {forbid("context.annotations.role"), sent(`{} {"user":{}} {"user":{}}`), "allow"},
		"and one in another case":          {forbid("context.annotations.role"), sent(`{} {"user":{}} {"user":{}} {"USER":{}}`), "r/f: evaluation error"},
		"redacting within frames": {
			`@apf_effect("hide") ` + permitAll, Request{Headers: []Header{{"content-encoding", "aws-chunked"}}, Body: []byte("8\r\nana@corp\r\n0\r\n\r\n")},
			fixedReasons[EffectApplicationFailed],
		},
		"a header edit on a message": {`@apf_effect("stamp") ` + permitAll, Request{WebSocket: true}, fixedReasons[EffectApplicationFailed]},
	} {
		if got := outcome(t, bundleOf(t, detectors, effects, ruleOf(test.definition)), &test.request); got != test.want {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}

	liftable, request := bundleOf(t, detectors, effects, ruleOf(`@apf_finding("f") @unless_approved forbid (principal, action, resource);`)), Request{}
	for _, allowed := range []bool{false, true} {
		decision := new(Decider).Decide(t.Context(), liftable, &request)
		if request.Approved = decision.Approvals; decision.Allowed != allowed || len(decision.Findings) != 1 {
			t.Errorf("a forbid that yields to approval: %+v", decision)
		}
	}
}

// The index looks at the raised flags at every level, so a repeat would multiply its work.
func TestAFlagIsRaisedOnce(t *testing.T) {
	snapshot := bundleOf(t, `{kind: PolicyAnnotator, metadata: {name: a}, spec: {annotations: [{name: a, output: bool, rules: [
		{field: body_text, op: contains, substring: x}, {field: body_text, op: contains, substring: y}]}]}}`)
	var d Decider
	if d.Decide(t.Context(), snapshot, &Request{Body: []byte("xy")}); len(d.raisedFlags()) != 1 {
		t.Errorf("raised %v", d.raisedFlags())
	}
}
