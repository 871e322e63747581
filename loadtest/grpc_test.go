package loadtest

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/loadtest/process"
)

func TestHeadAndTailAreTheWholeMessage(t *testing.T) {
	request := &cases.Request{Config: `{"agent":"a"}`, Headers: []cases.Header{{Name: "a", Value: "b"}}, Body: []byte("hello")}
	head, err := encodeHead("sandbox")
	if err != nil {
		t.Fatal(err)
	}
	tail, err := encodeTail(request)
	if err != nil {
		t.Fatal(err)
	}
	var decoded middlewarev1.HttpRequestEvaluation
	if err := proto.Unmarshal(head, &decoded); err != nil {
		t.Fatal(err)
	}
	whole, err := request.Evaluation("sandbox", decoded.Context.RequestId)
	if err != nil {
		t.Fatal(err)
	}
	if want, err := proto.Marshal(whole); err != nil || !bytes.Equal(append(head, tail...), want) {
		t.Errorf("got %q then %q, want %q (%v)", head, tail, want, err)
	}
}

func TestEachSandboxHasAConnectionAndEachRequestAnID(t *testing.T) {
	var mu sync.Mutex
	var served int
	connections, pairs, requestIDs := map[string]bool{}, map[[2]string]bool{}, map[string]bool{}
	target := startStandIn(t, func(ctx context.Context, request *middlewarev1.HttpRequestEvaluation) *middlewarev1.HttpRequestResult {
		from, _ := peer.FromContext(ctx)
		mu.Lock()
		defer mu.Unlock()
		served++
		connections[from.Addr.String()] = true
		pairs[[2]string{from.Addr.String(), request.Context.SandboxId}] = true
		requestIDs[request.Context.RequestId] = true
		if !strings.HasPrefix(request.Context.SandboxId, "lab-") {
			return deny
		}
		return allow
	})
	got, err := Run(t.Context(), Options{
		Target: target, Cases: allowedCases(3), Sandboxes: 20, InFlight: 2, Rate: 500, Duration: 200 * ms, SandboxPrefix: "lab-",
	})
	if err != nil || got.Wrong+got.Errors != 0 {
		t.Fatalf("got %+v, %v", got, err)
	}
	if served+int(got.Unsent) != 100 || len(requestIDs) != served || len(connections) != 20 || len(pairs) != 20 {
		t.Errorf("served %d requests with %d ids on %d connections, in %d pairs of connection and sandbox",
			served, len(requestIDs), len(connections), len(pairs))
	}
}

func TestTheLargestBodiesGoBothWays(t *testing.T) {
	target := startStandIn(t, func(_ context.Context, request *middlewarev1.HttpRequestEvaluation) *middlewarev1.HttpRequestResult {
		return &middlewarev1.HttpRequestResult{Decision: allow.Decision, HasBody: true, Body: request.Body}
	})
	body := bytes.Repeat([]byte("0123456789abcdef"), 4<<20/16)
	got, err := Run(t.Context(), Options{Target: target, Sandboxes: 2, InFlight: 1, Rate: 2000, Duration: ms, Cases: []cases.Case{
		{Name: "echoed", Request: cases.Request{Body: body}, Want: cases.Want{Body: body}},
		{Name: "shifted", Request: cases.Request{Body: body[1:]}, Want: cases.Want{Body: body}},
	}})
	if err != nil || got.Wrong != 1 || got.Errors != 0 || !strings.HasPrefix(got.Mismatches[0], `"shifted"`) {
		t.Errorf("got %+v, %v; want only the shifted body to be wrong", got, err)
	}
}

func TestAStalledServerShowsOverGRPC(t *testing.T) {
	const stall = 400 * ms
	stallOnce := sync.OnceFunc(func() { time.Sleep(stall) })
	target := startStandIn(t, func(context.Context, *middlewarev1.HttpRequestEvaluation) *middlewarev1.HttpRequestResult {
		stallOnce()
		return allow
	})
	got, err := Run(t.Context(), Options{Target: target, Cases: allowedCases(1), Sandboxes: 1, InFlight: 1, Rate: 500, Duration: stall})
	if err != nil || got.P50 < stall*49/100 {
		t.Errorf("got %+v, %v; want a median of at least half the stall", got, err)
	}
}

func TestNobodyListening(t *testing.T) {
	target, err := process.FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	_, err = Run(t.Context(), Options{Target: target, Cases: allowedCases(1), Sandboxes: 3, InFlight: 1, Duration: time.Hour})
	if err == nil || !strings.Contains(err.Error(), "cannot reach") || !strings.Contains(err.Error(), "refused") {
		t.Errorf("got %v, want the refusal", err)
	}
}
