package middleware

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
)

func encoded(t testing.TB, message proto.Message) []byte {
	data, err := proto.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// known drops the unknown fields, which sluice never reads.
var known = proto.UnmarshalOptions{DiscardUnknown: true}

// FuzzDecodeEvaluation holds the decoder to the library's. It may refuse an odd
// encoding that the library takes, but never reads one differently, and it takes
// whatever an ordinary encoder writes.
func FuzzDecodeEvaluation(f *testing.F) {
	full := encoded(f, &pb.HttpRequestEvaluation{
		Phase:   preCredentials,
		Context: &pb.RequestContext{RequestId: "r", SandboxId: "box", OriginatingProcess: &pb.Process{Pid: 7, Ancestors: []string{"sh"}}},
		Config:  &structpb.Struct{Fields: map[string]*structpb.Value{"agent": structpb.NewStringValue("a"), "version": structpb.NewNumberValue(2)}},
		Target:  &pb.HttpRequestTarget{Host: "a.example", Port: 443, Method: "POST", Path: "/é", Query: "q"},
		Headers: []*pb.HttpHeader{{Name: "a", Value: "1"}, {Name: "b"}},
		Body:    []byte("body"), MiddlewareName: "sluice",
	})
	f.Add(full)
	f.Add(full[:len(full)/2])
	f.Add(append(encoded(f, &pb.HttpRequestEvaluation{Body: []byte("first"), Context: &pb.RequestContext{SandboxId: "other", Workspace: "w"}}), full...))
	f.Add([]byte("\x18\x01\x7b\x08\x01\x7c"))
	configs, got := newConfigCache(), new(pb.HttpRequestEvaluation)
	decodes := func(t *testing.T, message []byte, want *pb.HttpRequestEvaluation) bool {
		got.Body = nil
		got.ResetVT()
		if decodeEvaluation(message, configs, got) != "" {
			return false
		}
		var plain pb.HttpRequestEvaluation
		data, _ := got.MarshalVT()
		if err := known.Unmarshal(data, &plain); err != nil || !proto.Equal(&plain, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
		return true
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		peekSandboxID(message, contextField)
		var want pb.HttpRequestEvaluation
		if (proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: 32}).Unmarshal(message, &want) != nil {
			decodeEvaluation(message, configs, new(pb.HttpRequestEvaluation)) // must not panic
			return
		}
		decodes(t, message, &want)
		usual := encoded(t, &want)
		if withinLimits := len(usual) <= maxConfigBytes && len(want.GetHeaders()) <= maxHeaders; withinLimits && !decodes(t, usual, &want) {
			t.Errorf("refused %v", &want)
		}
		if id := peekSandboxID(usual, contextField); id != want.GetContext().GetSandboxId() {
			t.Errorf("peeked %q in %v", id, &want)
		}
	})
}

// FuzzPeekEvent holds what is read from the head of an event to what the library
// reads from all of it.
func FuzzPeekEvent(f *testing.F) {
	message := &pb.WebSocketMessage{Sequence: 300, Payload: &pb.WebSocketMessage_Text{Text: "hello"}}
	f.Add(encoded(f, &pb.WebSocketSessionEvent{Event: &pb.WebSocketSessionEvent_Message{Message: message}}))
	f.Add([]byte("\x0a\x05\x1a\x03\x12\x01b"))
	f.Fuzz(func(t *testing.T, data []byte) {
		kind, head := peekEvent(data)
		peekSequence(head)
		var want pb.WebSocketSessionEvent
		if known.Unmarshal(data, &want) != nil {
			return
		}
		if _, ok := eventContent(data); ok && ((kind == messageEvent) != (want.GetMessage() != nil) || (kind == preflightEvent) != (want.GetPreflight() != nil)) {
			t.Errorf("took %v for kind %d", &want, kind)
		}
		_, head = peekEvent(encoded(t, &want))
		if sequence, _ := peekSequence(head); want.GetMessage() != nil && sequence != want.GetMessage().GetSequence() {
			t.Errorf("peeked sequence %d in %v", sequence, &want)
		}
		if id := peekSandboxID(head, preflightContextField); want.GetPreflight() != nil && id != want.GetPreflight().GetContext().GetSandboxId() {
			t.Errorf("peeked %q in %v", id, &want)
		}
	})
}
