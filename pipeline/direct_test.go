package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestDirectRequestsInCedar(t *testing.T) {
	var d Decider
	call := Direct{Subject: "ana", HasResource: true, Class: "C", Verb: "V", Arguments: []Argument{{"n", " 42"}}}
	for _, c := range []struct {
		direct Direct
		holds  string
	}{
		{call, `principal == APF::User::"ana" && action == APF::Action::"C::V" && resource == APF::Tool::"C" && context.has_tool_name`},
		{Direct{HasResource: true, Class: "C"}, `action == APF::Action::"C" && resource == APF::Tool::"C"`},
		{Direct{HasResource: true}, `action == APF::Action::"" && context.has_tool_name`},
		{Direct{Verb: "V"}, `action == APF::Action::"invoke" && resource == APF::Tool::"__none__" && !context.has_tool_name`},
		{call, `context.args == {n: " 42", n_len: 3, n_num: 42} && context.body_text == ""`},
		{call, `!(context has target_host || context has target_path || context has target_method || context has target_scheme)`},
	} {
		policy := bundleOf(t, ruleOf(`permit (principal, action, resource); forbid (principal, action, resource) unless { `+c.holds+` };`))
		if got := d.Decide(t.Context(), policy, &Request{Direct: &c.direct}); !got.Allowed {
			t.Errorf("%s: %s", c.holds, got.Reason)
		}
	}
}

func TestDirectDenials(t *testing.T) {
	var d Decider
	policy := bundleOf(t, ruleOf(`
		@id("host") forbid (principal, action == APF::Action::"fetch", resource) when { context.target_host == "evil.example" };
		@id("long") forbid (principal, action == APF::Action::"post", resource) when { context.args.text_len > 3 };
		permit (principal, action == APF::Action::"post", resource);`))
	long := strings.Repeat("x", 2*maxReasonBytes)
	for _, c := range []struct {
		class, verb string
		arguments   []Argument
		want        string
	}{
		{"post", "", []Argument{{"text", "abc"}}, ""},
		{"post", "", []Argument{{"text", "abcd"}}, "r/long"},
		{"post", "", []Argument{{"text", "abcd"}, {"text_len", "1"}}, "r/long: evaluation error"},
		{"post", "", []Argument{{"text", "a"}, {"Text", "abcd"}}, "r/long: evaluation error"},
		{"fetch", "", nil, "r/host: evaluation error"},
		{"r", "v", nil, "r: conditions not met for r::v"},
		{"", "v", nil, "no grant for ::v"},
		{"x", long, nil, "no grant for x::" + long},
	} {
		got := d.Decide(t.Context(), policy, &Request{Direct: &Direct{HasResource: true, Class: c.class, Verb: c.verb, Arguments: c.arguments}})
		if got.Reason != c.want || got.Allowed != (c.want == "") {
			t.Errorf("%s %v: got %.80q, want %.80q", c.class, c.arguments, got.Reason, c.want)
		}
	}
}

func TestSelectorsOnADirectRequest(t *testing.T) {
	request := Request{Direct: &Direct{Subject: "ana", HasResource: true, Arguments: []Argument{{"a", "ana"}}}}
	for field, present := range map[string]bool{
		"user_subject": true, "args.a": true, "args.b": false, "body_json.a": false, "headers.a": false,
		"target.host": false, "target.path": false, "target.method": false, "target.query": false,
	} {
		policy := bundleOf(t, ruleOf(`permit (principal, action, resource) when { context.annotations.seen };`), fmt.Sprintf(
			`{kind: PolicyAnnotator, metadata: {name: a}, spec: {annotations: [{name: seen, output: bool, rules: [{field: %s, op: regex_match, pattern: %q}]}]}}`,
			field, map[bool]string{true: "^ana$", false: ".*"}[present]))
		if got := new(Decider).Decide(t.Context(), policy, &request); got.Allowed != present {
			t.Errorf("%s: %+v", field, got)
		}
	}
}

func TestEffectsOnADirectRequest(t *testing.T) {
	decide := func(effect string) *Decision {
		return new(Decider).Decide(t.Context(), bundleOf(t,
			ruleOf(`@apf_effect("e") permit (principal, action, resource);`),
			`{kind: PolicyAnnotator, metadata: {name: a}, spec: {annotations: [{name: x, output: bool, rules: [{field: args.a, op: regex_match, pattern: x}]}]}}`,
			"{kind: PolicyEffect, metadata: {name: e}, spec: {"+effect+"}}",
		), &Request{Direct: &Direct{HasResource: true, Arguments: []Argument{{"a", "x"}}}})
	}
	if got := decide(`headers: [{name: x-debug, action: remove}]`); !got.Allowed || !slices.Equal(got.Headers, []HeaderEdit{{"remove", "x-debug", ""}}) {
		t.Errorf("a header edit: %+v", got)
	}
	for _, edit := range []string{`replace: ""`, `patches: [{op: remove, path: /a}]`, `redact: [{annotation: x, with: y}]`} {
		if got := decide("body: {" + edit + "}"); got.Allowed || got.Code != EffectApplicationFailed {
			t.Errorf("%s: %+v", edit, got)
		}
	}
}
