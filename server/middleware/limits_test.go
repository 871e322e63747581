package middleware_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json/v2"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice/sluice/compile"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/server/pool"
)

var bundles = flag.Uint64("bundles", 300, "how many random bundles to hold to OpenShell's limits")

// dice makes bundles and requests that lean on each of OpenShell's limits.
type dice struct{ *rand.Rand }

// pick returns the first choice, or one time in odds another.
func (d dice) pick[T any](odds int, usual T, others ...T) T {
	if d.IntN(odds) > 0 {
		return usual
	}
	return others[d.IntN(len(others))]
}

// around returns text of about that many bytes, which a cut could split in mid-character.
func (d dice) around(size int) string {
	return strings.Repeat("a", d.IntN(40)) + strings.Repeat("€", (size-30)/3)
}

type object = map[string]any

func document(kind, name string, spec object) string {
	return string(must(json.Marshal(object{
		"apiVersion": "nvidia.agent-policy-fabric.policy/v1alpha1", "kind": kind, "metadata": object{"name": name}, "spec": spec,
	}))) + "\n---\n"
}

func (d dice) value() string {
	return d.pick(3, "plain", "", "tab\there", "line\r\nbreak", "nul\x00", d.around(4073), d.around(16<<10), d.around(32<<10),
		"openshell:resolve:env:KEY", "x OPENSHELL-RESOLVE-ENV-KEY", "%6fpenshell%3Aresolve%3aenv%3AKEY",
		d.pick(2, "Basic ", "basic  ", " Basic ")+base64.StdEncoding.EncodeToString([]byte("me:openshell:resolve:env:KEY")))
}

// operand adds a value or its source to an object.
func (d dice) operand(o object, valueKey, sourceKey string) object {
	if source := d.pick(2, "", "word", "word", "size"); source != "" {
		o[sourceKey] = "context.annotations." + source
	} else {
		o[valueKey] = d.value()
	}
	return o
}

func (d dice) header() object {
	if d.IntN(4) == 0 {
		return object{"action": "remove", "name": d.pick(4, "x-debug", "Cookie", "X-Amz-Date", "te", "", "a b", "content-encoding")}
	}
	name := d.pick(8, "x-openshell-middleware-a", "X-OpenShell-Middleware-B", "x-route", "x-openshell-middleware-é")
	return d.operand(object{"action": d.pick(2, "set", "add"), "name": name}, "value", "source")
}

func (d dice) effect() object {
	effect := object{"verdict": d.pick(2, "allow", "warn", "escalate")}
	if d.IntN(2) == 0 {
		effect["headers"] = d.pick(2, []object{d.header()}, []object{d.header(), d.header()})
	}
	if d.IntN(2) == 0 {
		effect["finding"] = d.operand(object{"type": d.pick(8, "pii", d.around(4073)), "severity": "critical", "confidence": 100}, "label", "label_source")
	}
	if body := d.pick(2, nil,
		object{"replace": d.value()},
		object{"patches": []object{d.operand(object{"op": "add", "path": "/added"}, "value", "source")}},
		object{"redact": []object{{"annotation": "word", "with": d.value()}}},
		object{"redact": []object{{"annotation": "word", "with": d.around(4096)}}},
	); body != nil {
		effect["body"] = body
	}
	return effect
}

func (d dice) bundle() string {
	rule := func(role, definition string) string {
		return document("PolicyRule", role, object{"language": "cedar", "role": role, "definition": definition})
	}
	statements := fmt.Sprintf(`@id("%s") @code("%s") forbid (principal, action, resource) when { context.target_path == "/no" };`,
		d.pick(3, "no", d.around(4096)), d.pick(8, "no", strings.Repeat("a", 64), strings.Repeat("a", 65), "No", "9", "a-b"))
	for range d.pick(3, 1, 2, 31, 32, 33, 64, 65) {
		statements += `@apf_effect("edit") permit (principal, action, resource);`
	}
	return document("PolicyAnnotator", "words", object{"annotations": []object{
		{"name": "word", "output": "string", "rules": []object{{"field": "body_text", "op": "regex_match", "pattern": "w.rd", "value": d.value()}}},
		{"name": "size", "output": "integer", "rules": []object{{"field": "body_text", "op": "length"}}},
	}}) + document("PolicyEffect", "edit", d.effect()) + rule("control", statements) +
		rule("capability", `permit (principal, action == APF::Action::"read", resource);`)
}

// text returns a body that is UTF-8.
func (d dice) text() string {
	words := strings.Repeat("wörd ", d.pick(6, 1, 0, 1010, 1024, 1040))
	return d.pick(2, `{"note":"`+words+`"}`, words, "\uFEFF"+words, `["\ud800 `+words+`"]`,
		toolCall("read"), toolCall(d.around(4096)), toolCall(`\ud800\u0000`))
}

func (d dice) request() *pb.HttpRequestEvaluation {
	request := evaluation(d.pick(6, d.text(), toolCall("a\xff"), "word \xff\xfe", "\xff\xfew\x00o\x00r\x00d\x00"))
	request.Target.Path = d.pick(6, "/", "/no")
	if d.IntN(6) == 0 {
		var packed bytes.Buffer
		writer := must(gzip.NewWriterLevel(&packed, gzip.HuffmanOnly))
		must(writer.Write(request.GetBody()))
		writer.Close()
		request.Body, request.Headers = packed.Bytes(), []*pb.HttpHeader{{Name: "content-encoding", Value: "gzip"}}
	}
	return request
}

// Under fail_open, a result that OpenShell rejects lets the request through unedited.
func TestOpenShellWouldAcceptEveryResult(t *testing.T) {
	r, seen := newRig(t, pool.Config{}), map[string]int{}
	for seed := range *bundles {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		snapshot, err := compile.ReadDir(fstest.MapFS{"policy.yaml": {Data: []byte(d.bundle())}}, "random")
		if err != nil {
			continue // a bundle that cannot load gives no result
		}
		r.policy.Store(snapshot)
		s := r.open(t.Context(), &pb.WebSocketPreflight{Target: &pb.HttpRequestTarget{Path: d.pick(6, "/", "/no")}})
		for sequence := uint64(1); sequence <= 5; sequence++ {
			result, err := r.EvaluateHttpRequest(t.Context(), d.request())
			if err != nil || rejectsRequest(result) != nil {
				t.Fatalf("seed %d, request %d: %v, %v", seed, sequence, err, rejectsRequest(result))
			}
			seen[fmt.Sprint("request ", result.GetReasonCode(), " ", result.GetHasBody())]++
			s.send(text(sequence, d.text()))
			answer, err := s.Recv()
			if err != nil || rejectsMessage(answer.GetMessageResult(), sequence) != nil {
				t.Fatalf("seed %d, message %d: %v, %v", seed, sequence, err, rejectsMessage(answer.GetMessageResult(), sequence))
			}
			seen[fmt.Sprint("message ", answer.GetMessageResult().GetReasonCode(), " ", answer.GetMessageResult().GetReplacement() != nil)]++
		}
		s.send(end)
	}
	for _, kind := range []string{"request ", "message "} {
		for _, outcome := range []string{
			" false", " true", "policy_denied false", "no false", "effect_application_failed false",
			"replacement_body_too_large false", "invalid_header_mutation false", "invalid_findings false",
		} {
			// A message has no headers, so any edit to them fails before it can be invalid.
			if seen[kind+outcome] == 0 && kind+outcome != "message invalid_header_mutation false" {
				t.Errorf("no case came out as %q: %v", kind+outcome, seen)
			}
		}
	}
}
