package cases

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

func write(name string, action middlewarev1.ExistingHeaderAction) *middlewarev1.HeaderMutation {
	return &middlewarev1.HeaderMutation{Operation: &middlewarev1.HeaderMutation_Write{
		Write: &middlewarev1.WriteHeader{Name: name, Value: "v", OnExisting: action},
	}}
}

var (
	denied    = &middlewarev1.HttpRequestResult{Decision: middlewarev1.Decision_DECISION_DENY, ReasonCode: "code", Reason: "why"}
	rewritten = &middlewarev1.HttpRequestResult{
		Decision: middlewarev1.Decision_DECISION_ALLOW,
		HasBody:  true,
		Body:     []byte(`{"a":1.0,"id":9007199254740993}`),
		Findings: []*middlewarev1.Finding{{Type: "secret", Label: "key"}},
		HeaderMutations: []*middlewarev1.HeaderMutation{
			write("a", middlewarev1.ExistingHeaderAction_EXISTING_HEADER_ACTION_OVERWRITE),
			write("b", middlewarev1.ExistingHeaderAction_EXISTING_HEADER_ACTION_APPEND),
			{Operation: &middlewarev1.HeaderMutation_Remove{Remove: &middlewarev1.RemoveHeader{Name: "c"}}},
		},
	}
	exact = Want{Decision: Allow, Body: rewritten.Body, Findings: []string{"secret:key"}, Headers: []string{"set a: v", "add b: v", "remove c"}}
)

func TestCheck(t *testing.T) {
	long := strings.Repeat("x", 1000)
	for _, test := range []struct {
		want       Want
		got        *middlewarev1.HttpRequestResult
		difference string
	}{
		{exact, rewritten, ""},
		{Want{}, denied, ""},
		{Want{BodyJSON: `{"id": 9007199254740993, "\u0061": 1}`}, rewritten, ""},
		{Want{Decision: Allow, ReasonCode: "c", Reason: "r"}, denied,
			`decision is deny ("why"), want allow; reason code is "code", want "c"; reason is "why", want "r"`},
		{Want{Decision: Deny}, &middlewarev1.HttpRequestResult{}, "decision is DECISION_UNSPECIFIED, want deny"},
		{Want{}, &middlewarev1.HttpRequestResult{HasBody: true}, "body is replaced by ``, want it left alone"},
		{Want{Body: []byte{}}, denied, "body is left alone, want it replaced"},
		{Want{BodyJSON: `{"a":1,"id":9007199254740992}`}, rewritten,
			"body is `{\"a\":1,\"id\":9007199254740993}`, want `{\"a\":1,\"id\":9007199254740992}`"},
		{Want{Body: []byte(long + "a")}, &middlewarev1.HttpRequestResult{HasBody: true, Body: []byte(long + "b" + long)},
			"body is …`" + long[:60] + "b" + long[:59] + "`…, want …`" + long[:60] + "a`"},
		{Want{Body: rewritten.Body, Headers: []string{}, Findings: []string{"secret:keys"}}, rewritten,
			`header edits are ["set a: v" "add b: v" "remove c"], want []; findings are ["secret:key"], want ["secret:keys"]`},
	} {
		var difference string
		if err := test.want.Check(test.got); err != nil {
			difference = err.Error()
		}
		if difference != test.difference {
			t.Errorf("got  %s\nwant %s", difference, test.difference)
		}
	}
}

func TestCheckDoesNotAllocateOnAgreement(t *testing.T) {
	if allocations := testing.AllocsPerRun(10, func() { _ = exact.Check(rewritten) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
