package wire

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

func TestAReusedEvaluationKeepsNothingOfTheLast(t *testing.T) {
	full := &middlewarev1.HttpRequestEvaluation{
		Context: &middlewarev1.RequestContext{
			SandboxId: "one", Workspace: "lab", OriginatingProcess: &middlewarev1.Process{Ancestors: []string{"sh"}},
		},
		Target:  &middlewarev1.HttpRequestTarget{Host: "a.example", Query: "q"},
		Headers: []*middlewarev1.HttpHeader{{Name: "a", Value: "1"}, {Name: "b", Value: "2"}},
		Body:    []byte("body"),
	}
	sparse := &middlewarev1.HttpRequestEvaluation{
		Context: &middlewarev1.RequestContext{OriginatingProcess: &middlewarev1.Process{}},
		Target:  &middlewarev1.HttpRequestTarget{},
		Headers: []*middlewarev1.HttpHeader{{Name: "c"}},
	}
	got := middlewarev1.HttpRequestEvaluationFromVTPool()
	for _, want := range []*middlewarev1.HttpRequestEvaluation{full, sparse, {}} {
		encoded, err := proto.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		if err := got.UnmarshalVTUnsafe(encoded); err != nil || !proto.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
		got.ResetVT()
	}
}
