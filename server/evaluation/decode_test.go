package evaluation

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/wire/pdpv1"
	"github.com/sluice/sluice/pipeline"
)

var sample = pipeline.Request{ID: "request-1", SandboxID: "box", Direct: &pipeline.Direct{
	Subject: "ana", AgentType: "coder", HasResource: true, Class: "deploy", Verb: "run", ResourceID: "billing",
	Arguments: []pipeline.Argument{{Name: "service", Value: "billing"}, {Name: "ticket", Value: "CHG0000001"}},
}}

func encode(t testing.TB, message *pdpv1.EvaluateRequest) []byte {
	t.Helper()
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// checkDecode holds decode to reading whatever the protobuf library can, and alike.
func checkDecode(t *testing.T, encoded []byte) (valid bool) {
	got := pipeline.Request{Direct: new(pipeline.Direct)}
	err := decode(encoded, &got)
	oracle := new(pdpv1.EvaluateRequest)
	if proto.Unmarshal(encoded, oracle) != nil || len(got.Direct.Arguments) == maxArguments {
		return false
	}
	args := Message(&got).GetArgs()
	got.Direct.Arguments = nil
	shell := oracle.GetContext().GetOpenshell()
	want := pipeline.Request{ID: oracle.GetContext().GetAuditContext()[correlationKey], SandboxID: shell.GetSandboxId(), Direct: &pipeline.Direct{
		Subject: shell.GetUserSubject(), AgentType: shell.GetAgentType(), Verb: oracle.GetVerb(),
		HasResource: oracle.GetResource() != nil, Class: oracle.GetResource().GetClass(), ResourceID: oracle.GetResource().GetId(),
	}}
	if err != nil || !reflect.DeepEqual(got, want) || !maps.Equal(args, oracle.GetArgs()) {
		t.Fatalf("%x: got %+v %v (%v), want %v", encoded, got.Direct, args, err, oracle)
	}
	return true
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(f, Message(&sample)))
	f.Fuzz(func(t *testing.T, encoded []byte) { checkDecode(t, encoded) })
}

func TestDecodeAgreesWithTheLibrary(t *testing.T) {
	random, whole, valid := rand.New(rand.NewPCG(1, 2)), encode(t, Message(&sample)), 0
	for range 20_000 {
		encoded := slices.Repeat(whole, 1+random.IntN(2)) // messages in a row merge
		for range random.IntN(3) {
			encoded[random.IntN(len(encoded))] = byte(random.IntN(140))
		}
		if checkDecode(t, encoded) {
			valid++
		}
	}
	if valid < 5000 {
		t.Errorf("only %d messages were valid", valid)
	}
}

func TestDecodeAllocatesNothing(t *testing.T) {
	encoded, request := encode(t, Message(&sample)), pipeline.Request{Direct: new(pipeline.Direct)}
	allocations := testing.AllocsPerRun(100, func() {
		request.Direct.Arguments = request.Direct.Arguments[:0]
		if err := decode(encoded, &request); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 || !reflect.DeepEqual(request, sample) {
		t.Errorf("%v allocations for %+v", allocations, request.Direct)
	}
}
