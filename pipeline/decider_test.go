package pipeline

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/rawjson/jsontest"
)

func bundleOf(t testing.TB, documents ...string) *compile.Snapshot {
	t.Helper()
	snapshot, err := compile.ReadDir(fstest.MapFS{"policy.yaml": {Data: []byte(strings.Join(documents, "\n---\n"))}}, ".")
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func ruleOf(definition string) string {
	return fmt.Sprintf("{kind: PolicyRule, metadata: {name: r}, spec: {language: cedar, definition: %q}}", definition)
}

func openBundle(t testing.TB, dir string) *compile.Snapshot {
	t.Helper()
	snapshot, err := compile.Open(dir, nil, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func toolCall(name, arguments string) []byte {
	return fmt.Appendf(nil, `{"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, arguments)
}

func gzipped(text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	fmt.Fprint(w, text)
	w.Close()
	return out.Bytes()
}

var gzipHeader = []Header{{"Content-Encoding", "gzip"}}

func TestRequestRecord(t *testing.T) {
	snapshot := bundleOf(t, ruleOf(`permit (principal == APF::User::"", action, resource == APF::Tool::"t") when {
		context.request == {
			query: "a=1", port: 443, headers: {accept: "a, b"}, sandbox_id: "box", mcp_method: "tools/call",
			time: 1799019000, hour: 23, weekday: 7, namespace: "n", agent: "a", act: ""
		} && context.args == {s: "7", s_len: 1, s_num: 7, o: {s: "7"}}
		&& context.target_method == "POST" && context.target_scheme == "https" && !(context has data) };`))
	decision := new(Decider).Decide(t.Context(), snapshot, &Request{
		SandboxID: "box", Run: Run{Namespace: "n", Agent: "a"}, Time: time.Date(2027, 1, 4, 0, 30, 0, 0, time.FixedZone("", 3600)),
		Scheme: "https", Port: 443, Method: "post", Query: "a=1", Headers: []Header{{"Accept", "a"}, {"accept", "b"}},
		Body: toolCall("t", `{"s":"7","none":null,"o":{"s":"7","none":null}}`),
	})
	if !decision.Allowed {
		t.Errorf("%+v", decision)
	}
}

func TestLimits(t *testing.T) {
	firing := func(times int, effect string) *compile.Snapshot {
		return bundleOf(t, ruleOf(strings.Repeat(`@apf_effect("e") permit (principal, action, resource);`, times)),
			"{kind: PolicyEffect, metadata: {name: e}, spec: "+effect+"}")
	}
	header := func(size int) string {
		return "{headers: [{name: x-openshell-middleware-a, action: add, value: " + strings.Repeat("v", size) + "}]}"
	}
	const finding = "{verdict: warn, finding: {type: t, severity: low}}"
	full := []byte(`{"a":"` + strings.Repeat("x", MaxBodyBytes-8) + `"}`)
	for name, test := range map[string]struct {
		snapshot *compile.Snapshot
		request  Request
		want     Code
	}{
		"the largest body":      {firing(1, "{}"), Request{Body: full}, ""},
		"one byte more":         {firing(1, "{}"), Request{Body: append(slices.Clip(full), ' ')}, BodyTooLarge},
		"a compression bomb":    {firing(1, "{}"), Request{Headers: gzipHeader, Body: gzipped(strings.Repeat(" ", MaxDecodedBytes+1))}, BodyTooLarge},
		"a patch that grows":    {firing(1, "{body: {patches: [{op: add, path: /b, value: 1}]}}"), Request{Body: full}, ReplacementTooLarge},
		"64 header edits":       {firing(64, header(1)), Request{}, ""},
		"65 header edits":       {firing(65, header(1)), Request{}, InvalidHeaderMutation},
		"64 and a decoding":     {firing(64, "{body: {replace: x}, "+header(1)[1:]), Request{Headers: gzipHeader, Body: gzipped("x")}, InvalidHeaderMutation},
		"long header values":    {firing(2, header(16<<10)), Request{}, InvalidHeaderMutation},
		"31 and a verdict":      {firing(31, finding), Request{}, ""},
		"32 and a verdict":      {firing(32, finding), Request{}, InvalidFindings},
		"a long finding":        {firing(1, "{finding: {severity: low, type: "+strings.Repeat("t", 4096)+"}}"), Request{}, InvalidFindings},
		"a very long tool name": {firing(0, "{}"), Request{Body: toolCall(strings.Repeat("語", 5000), "{}")}, PolicyDenied},
	} {
		decision := new(Decider).Decide(t.Context(), test.snapshot, &test.request)
		if decision.Code != test.want || decision.Allowed != (test.want == "") || len(decision.Reason) > maxReasonBytes || !utf8.ValidString(decision.Reason) {
			t.Errorf("%s: %q, %.80q; want %q", name, decision.Code, decision.Reason, test.want)
		}
	}
}

func TestRewrittenUTF16StaysUTF16(t *testing.T) {
	encode := func(text string) []byte {
		encoded, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
		return encoded
	}
	decision := new(Decider).Decide(t.Context(), openBundle(t, "../examples/starter"), &Request{Body: encode(`["é ana@corp.example"]`)})
	if !bytes.Equal(decision.Body, encode(`["é [redacted]"]`)) {
		t.Errorf("%+v", decision)
	}
}

func TestAPanicDenies(t *testing.T) {
	var d Decider
	if decision := d.Decide(t.Context(), new(compile.Snapshot), &Request{}); decision.Allowed || decision.Code != EvaluationFailed {
		t.Errorf("%+v", decision)
	}
	if decision := d.Decide(t.Context(), openBundle(t, "../examples/starter"), &Request{}); !decision.Allowed {
		t.Errorf("the next decision: %+v", decision)
	}
}

// countingGate grants what it has, and never waits.
type countingGate struct{ free int }

func (g *countingGate) Acquire(_ context.Context, n int) bool {
	if n > g.free {
		return false
	}
	g.free -= n
	return true
}

func (g *countingGate) Release(n int) { g.free += n }

func TestOnlyLargeBodiesPassTheGates(t *testing.T) {
	snapshot := openBundle(t, "../examples/starter")
	large := strings.Repeat("x", SmallBodyBytes+1)
	for name, test := range map[string]struct {
		request              Request
		workers, decodedHeld int
	}{
		"small":            {Request{Body: []byte(large[1:])}, 0, 0},
		"small compressed": {Request{Headers: gzipHeader, Body: gzipped(large[1:])}, 0, 0},
		"large":            {Request{Body: []byte(large)}, 1, 0},
		"large compressed": {Request{Headers: gzipHeader, Body: gzipped(large)}, 1, len(large)},
	} {
		workers, decoded := &countingGate{1}, &countingGate{MaxDecodedBytes}
		d := Decider{Gates: Gates{workers, decoded}}
		if !d.Decide(t.Context(), snapshot, &test.request).Allowed || workers.free != 1-test.workers || decoded.free != MaxDecodedBytes-test.decodedHeld {
			t.Errorf("%s leaves %d workers and %d bytes", name, workers.free, decoded.free)
		}
		d.Gates = Gates{new(countingGate), new(countingGate)}
		if shed := d.Decide(t.Context(), snapshot, &test.request).Code == CapacityExceeded; shed != (test.workers > 0) {
			t.Errorf("%s at shut gates: shed is %v", name, shed)
		}
	}
}

// checkSound holds a decision to what is true of all, whatever was sent.
func checkSound(t *testing.T, reused *Decider, snapshot *compile.Snapshot, request *Request) *Decision {
	t.Helper()
	sent := bytes.Clone(request.Body)
	got, fresh := reused.Decide(t.Context(), snapshot, request), new(Decider).Decide(t.Context(), snapshot, request)
	switch {
	case fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", fresh):
		t.Fatalf("an earlier request changed the decision on %+v:\n%+v\n%+v", request, got, fresh)
	case got.Code == EvaluationFailed || got.Allowed != (got.Code == "") || !got.Allowed && (got.HasBody || len(got.Headers) > 0):
		t.Fatalf("%+v on %+v", got, request)
	case !reflect.DeepEqual(sent, request.Body):
		t.Fatalf("the body changed from %q", sent)
	}
	return got
}

func TestAnyRequestGetsASoundDecision(t *testing.T) {
	snapshots := []*compile.Snapshot{openBundle(t, "../testdata/cases/harbour"), openBundle(t, "../testdata/cases/office"), openBundle(t, "../examples/starter")}
	g := jsontest.New(2)
	g.Keys, g.RepeatKeys = []string{"user", "role", "Role", "tons", "memo", "crate", "kind", "flags", "note", "path", "method", "id"}, true
	g.Words = append(g.Words, "PIN-7", "admin", "Boo", " 123-45-6789 ", "ana@corp.example ", "10")
	var d Decider
	codes := map[Code]int{}
	for range 20000 {
		body := g.Pick(g.Value(3), string(toolCall(g.Pick("dock", "load", "lift", "file_read", "write_file", "x"), g.Object(2))))
		body = g.Pick("", "", "", "", "\ufeff", "\xff\xfe") + g.Pick(body, body, body, g.Damage(body), body+g.Value(1))
		request := Request{
			Host: g.Pick("rpc.example", "A.example."), Path: g.Pick("/", "/hide", "/hide/stamp", "/weigh", "/x%2F..%2Fhide", "/gut"),
			Query: g.Pick("", "m%61rk+"), Body: []byte(body), Time: time.Unix(0, 1),
		}
		codes[checkSound(t, &d, snapshots[g.IntN(len(snapshots))], &request).Code]++
	}
	for _, code := range []Code{"", PolicyDenied, InvalidMCPRequest, UnreadableBody, EffectApplicationFailed} {
		if codes[code] == 0 {
			t.Errorf("no request got the code %q", code)
		}
	}
}

// Beyond being sound, the starter bundle may allow no unlisted tool and no AWS key.
func FuzzDecide(f *testing.F) {
	f.Add("/hide", "m%61rk", "application/json", toolCall("write_file", `{"path":"/workspace/a","memo":"Bo ana@corp.example"}`))
	f.Add("/a/../weigh", "a+b", "text/plain; charset=utf-16", []byte("\xff\xfe{\x00}\x00"))
	f.Add("/", "", "", []byte(`{"user":{"role":"PIN-1"}} "AKIAIOSFODNN7EXAMPLE"`))
	harbour, starter := openBundle(f, "../testdata/cases/harbour"), openBundle(f, "../examples/starter")
	var d Decider
	f.Fuzz(func(t *testing.T, path, query, contentType string, body []byte) {
		request := Request{Path: path, Query: query, Headers: []Header{{"content-type", contentType}}, Body: body, Time: time.Unix(0, 1)}
		checkSound(t, &d, harbour, &request)
		decision := checkSound(t, &d, starter, &request)
		if decision.Allowed && (bytes.Contains(body, []byte(`"AKIAIOSFODNN7EXAMPLE"`)) || decision.IsCall && !slices.Contains(
			[]string{"read_file", "list_directory", "search_code", "get_issue", "write_file", "post_message"}, decision.Tool)) {
			t.Fatalf("allowed %q", body)
		}
	})
}
