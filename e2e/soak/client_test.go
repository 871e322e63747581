package soak

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"

	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
)

// What the tally counts.
const (
	request     = "requests"
	message     = "messages"
	abandoned   = "abandoned calls"
	reconnect   = "connections"
	factGranted = "granted by the provider"
	factMissed  = "denied in an outage"
)

const (
	preCredentials = pb.SupervisorMiddlewarePhase_SUPERVISOR_MIDDLEWARE_PHASE_PRE_CREDENTIALS
	roundInterval  = 400 * time.Millisecond
	roundsAConn    = 3
)

var (
	target  = &pb.HttpRequestTarget{Scheme: "https", Host: "mcp.example", Port: 443, Method: "POST", Path: "/mcp"}
	padding = strings.Repeat("lorem ipsum ", 20_000)
)

// client is one connection of a sandbox's supervisor.
type client struct {
	*site
	conn    *grpc.ClientConn
	sandbox string
}

func (s *site) runClient(ctx context.Context, sandbox string) {
	for ticks, round := time.Tick(roundInterval), 0; ctx.Err() == nil && !s.t.Failed(); {
		options := append(s.DialOptions(s.SupervisorToken(sandbox).Sign()), grpc.WithNoProxy())
		conn, err := grpc.NewClient("passthrough:///"+s.Addr("middleware"), options...)
		if err != nil {
			s.t.Error(err)
			return
		}
		c := client{s, conn, sandbox}
		for range roundsAConn {
			round++
			c.round(fmt.Sprint(sandbox, "-", round))
			<-ticks
		}
		conn.Close()
		s.count(reconnect)
	}
}

// round sends each kind of traffic once. The id tells its answers from any other's.
func (c client) round(id string) {
	// A call that is never answered fails the test.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	c.expect(ctx, "allow", call("note", id))
	c.expect(ctx, "leak", call("note", "KEY-1234"))
	c.expect(ctx, "no grant for erase", call("erase", id))
	c.expect(ctx, call("note", id+" hidden"), call("note", id+" PIN-1234"))
	c.expect(ctx, call("note", padding+id+" hidden"), call("note", padding+id+" PIN-1234"))
	c.expect(ctx, "leak", compress(call("note", padding+"KEY-1234")), &pb.HttpHeader{Name: "content-encoding", Value: "gzip"})
	c.expect(ctx, "pip_timeout:hangs", call("stall", id))
	c.expect(ctx, "pip_unavailable:resets", call("reset", id))
	c.deploy(ctx, "approved."+id, "allow")
	c.deploy(ctx, "rejected."+id, "no grant for deploy")
	c.checkRevision(ctx)
	c.converse(ctx, id)
	c.abandon(ctx, id)
}

func call(tool, memo string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","arguments":{"memo":"` + memo + `"}}}`
}

func compress(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed) // neither this level nor a buffer can fail
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func (c client) evaluation(body string, headers ...*pb.HttpHeader) *pb.HttpRequestEvaluation {
	return &pb.HttpRequestEvaluation{Phase: preCredentials, Context: &pb.RequestContext{SandboxId: c.sandbox}, Target: target, Headers: headers, Body: []byte(body)}
}

type verdict interface {
	GetDecision() pb.Decision
	GetReasonCode() string
	GetReason() string
}

// outcome is an error, a replacement, "allow", or a denial's code, or its reason if the code says no more.
func outcome(v verdict, replacement string, err error) string {
	switch allowed := v.GetDecision() == pb.Decision_DECISION_ALLOW; {
	case err != nil:
		return err.Error()
	case allowed && replacement != "":
		return replacement
	case allowed:
		return "allow"
	case v.GetReasonCode() == "policy_denied":
		return v.GetReason()
	}
	return v.GetReasonCode()
}

func (c client) evaluate(ctx context.Context, body string, headers ...*pb.HttpHeader) (*pb.HttpRequestResult, string) {
	c.count(request)
	result, err := pb.NewSupervisorMiddlewareClient(c.conn).EvaluateHttpRequest(ctx, c.evaluation(body, headers...))
	return result, outcome(result, string(result.GetBody()), err)
}

func (c client) expect(ctx context.Context, want, body string, headers ...*pb.HttpHeader) {
	_, got := c.evaluate(ctx, body, headers...)
	c.compare(got, want)
}

func (c client) compare(got, want string) {
	if got != want {
		c.t.Errorf("%s got %.200q, want %.200q", c.sandbox, got, want)
	}
}

// deploy accepts a provider's failure only if it was down during the call.
func (c client) deploy(ctx context.Context, ticket, wantWhenUp string) {
	before := c.providerTurns.Load()
	_, got := c.evaluate(ctx, call("deploy", ticket))
	steady := c.providerTurns.Load() == before
	const wantWhenDown = "pip_unavailable:change"
	if steady && before%2 == 1 || !steady && got == wantWhenDown {
		c.compare(got, wantWhenDown)
		c.count(factMissed)
		return
	}
	if c.compare(got, wantWhenUp); got == "allow" {
		c.count(factGranted)
	}
}

// checkRevision checks that the bundle in force was published, and is no older than one already seen.
func (c client) checkRevision(ctx context.Context) {
	oldest := c.seen(1)
	result, got := c.evaluate(ctx, call("stamp", ""))
	c.compare(got, "allow")
	var revision uint64
	if edits := result.GetHeaderMutations(); len(edits) == 1 {
		revision, _ = strconv.ParseUint(edits[0].GetWrite().GetValue(), 10, 64) // 0 fails below
	}
	if c.seen(revision); revision < oldest || revision > c.published.Load() {
		c.t.Errorf("revision %d decided after revision %d", revision, oldest)
	}
}

// converse holds a WebSocket session, and leaves without ending it.
func (c client) converse(ctx context.Context, id string) {
	session, err := pb.NewSupervisorMiddlewareClient(c.conn).EvaluateWebSocketSession(ctx)
	if err != nil {
		c.t.Error(err)
		return
	}
	send := func(event *pb.WebSocketSessionEvent) { _ = session.Send(event) } // Recv has the status
	send(&pb.WebSocketSessionEvent{Event: &pb.WebSocketSessionEvent_Preflight{Preflight: &pb.WebSocketPreflight{
		Phase: preCredentials, Context: &pb.RequestContext{SandboxId: c.sandbox}, Target: target,
	}}})
	if result, err := session.Recv(); result.GetPreflightDecision().GetAction() != pb.WebSocketPreflightAction_WEB_SOCKET_PREFLIGHT_ACTION_INSPECT {
		c.t.Errorf("preflight: %v, %v", result, err)
		return
	}
	send(&pb.WebSocketSessionEvent{Event: &pb.WebSocketSessionEvent_SessionStart{SessionStart: new(pb.WebSocketSessionStart)}})
	for i, step := range []struct{ memo, want string }{{id, "allow"}, {id + " PIN-1234", call("note", id+" hidden")}, {"KEY-1234", "leak"}} {
		c.count(message)
		send(&pb.WebSocketSessionEvent{Event: &pb.WebSocketSessionEvent_Message{Message: &pb.WebSocketMessage{
			Sequence: uint64(i + 1), Payload: &pb.WebSocketMessage_Text{Text: call("note", step.memo)},
		}}})
		result, err := session.Recv()
		c.compare(outcome(result.GetMessageResult(), result.GetMessageResult().GetText(), err), step.want)
	}
}

// abandon starts a large call and one that waits for a provider. The round's end cancels both.
func (c client) abandon(ctx context.Context, id string) {
	for _, body := range []string{call("note", padding), call("stall", id)} {
		stream, err := c.conn.NewStream(ctx, &grpc.StreamDesc{}, pb.SupervisorMiddleware_EvaluateHttpRequest_FullMethodName)
		if err == nil {
			err = stream.SendMsg(c.evaluation(body))
		}
		if c.count(abandoned); err != nil {
			c.t.Error(err)
		}
	}
	c.expect(ctx, "allow", call("note", id)) // by its answer, the server has begun on those
}
