package audittest

import (
	"strings"
	"testing"
)

const valid = `{"schema_version":"apf.audit.event.v1","event_id":"evt_00000000000040008000000000000000",` +
	`"timestamp":"2027-03-04T05:06:07.5Z","event_type":"authorization","correlation_id":"c1",` +
	`"enforcement_point_id":"e:1","runtime_substrate":"openshell","component":{"name":"n","version":"1","instance_id":"e:1@h"},` +
	`"bundle_digest":"none","trust_root_id":"none","resource":{"type":"t","id":"host"},"verb":"tool.read",` +
	`"decision":"deny","decision_id":"dec_00000000000040008000000000000000","reason_code":"a.b",` +
	`"error":{"code":"a.b","message":"no"},"verdict":"warn","findings":[{"kind":"pii","label":"","severity":"low"}],` +
	`"effects":{"patch_count":1},"extensions":{"x_a":{"tool":"Read"}}}`

func TestValidate(t *testing.T) {
	if r, err := Validate([]byte(valid + "\n")); err != nil || r.Get("extensions.x_a.tool") != "Read" {
		t.Fatalf("valid record: %v, %v", r, err)
	}
	for _, edit := range [][2]string{
		{`"verb":"tool.read",`, ``},
		{`"verb"`, `"outcome":"success","verb"`},
		{`"verb"`, `"decision":"allow","verb"`},
		{`"verb"`, "\n\"verb\""},
		{`tool.read`, `tool.Read`},
		{`"host"`, `"-host"`},
		{`"c1"`, `null`},
		{`07.5Z`, `07.5+00:00`},
		{`2027-03`, `2027-13`},
		{`"code":"a.b"`, `"code":"a.c"`},
		{`"no"`, `"` + strings.Repeat("é", 513) + `"`},
		{`"no"`, "\"\xff\""},
		{`"pii"`, `"policy_verdict"`},
		{`"low"`, `"low","confidence":101`},
		{`{"patch_count":1}`, `{}`},
		{`"patch_count"`, `"payload_replaced":true,"patch_count"`},
		{`"tool":`, `"context":`},
		{`x_a`, `a`},
		{`"Read"`, `"sk-` + strings.Repeat("a", 16) + `"`},
		{`"Read"`, `[[[[[[[[1]]]]]]]]`},
	} {
		if _, err := Validate([]byte(strings.Replace(valid, edit[0], edit[1], 1))); err == nil {
			t.Errorf("accepted %.40q in place of %q", edit[1], edit[0])
		}
	}
}
