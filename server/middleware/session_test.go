package middleware_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/compile"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/server/pool"
)

type event = pb.WebSocketSessionEvent

var (
	start = &event{Event: &pb.WebSocketSessionEvent_SessionStart{SessionStart: new(pb.WebSocketSessionStart)}}
	end   = &event{Event: &pb.WebSocketSessionEvent_SessionEnd{SessionEnd: new(pb.WebSocketSessionEnd)}}
)

// preflight returns a good one, with any changes merged in.
func preflight(changes ...*pb.WebSocketPreflight) *event {
	p := &pb.WebSocketPreflight{
		Phase: preCredentials, Context: &pb.RequestContext{RequestId: "r1", SandboxId: "box"},
		Target: &pb.HttpRequestTarget{Scheme: "wss", Host: "api.example", Port: 443, Method: "GET", Path: "/ws"},
	}
	for _, change := range changes {
		proto.Merge(p, change)
	}
	return &event{Event: &pb.WebSocketSessionEvent_Preflight{Preflight: p}}
}

func message(m *pb.WebSocketMessage) *event {
	return &event{Event: &pb.WebSocketSessionEvent_Message{Message: m}}
}

func text(sequence uint64, text string) *event {
	return message(&pb.WebSocketMessage{Sequence: sequence, Payload: &pb.WebSocketMessage_Text{Text: text}})
}

// summary is "inspect" or "refuse CODE" for a preflight, and for a message
// "SEQUENCE allow", "SEQUENCE replace TEXT" or "SEQUENCE deny CODE".
func summary(result *pb.WebSocketSessionEventResult) string {
	switch p, m := result.GetPreflightDecision(), result.GetMessageResult(); {
	case p.GetAction() == pb.WebSocketPreflightAction_WEB_SOCKET_PREFLIGHT_ACTION_INSPECT:
		return "inspect"
	case p.GetAction() == pb.WebSocketPreflightAction_WEB_SOCKET_PREFLIGHT_ACTION_DENY:
		return "refuse " + p.GetReasonCode()
	case m.GetDecision() == allow && m.GetReplacement() == nil:
		return fmt.Sprint(m.GetSequence(), " allow")
	case m.GetDecision() == allow:
		return fmt.Sprint(m.GetSequence(), " replace ", m.GetText())
	case m.GetDecision() == deny:
		return fmt.Sprint(m.GetSequence(), " deny ", m.GetReasonCode())
	}
	return result.String()
}

type session struct {
	grpc.BidiStreamingClient[event, pb.WebSocketSessionEventResult]
	t testing.TB
}

func (r *rig) open(ctx context.Context, changes ...*pb.WebSocketPreflight) session {
	r.t.Helper()
	s := session{must(r.EvaluateWebSocketSession(ctx)), r.t}
	s.expect(preflight(changes...), "inspect")
	s.send(start)
	return s
}

func (s session) send(e *event) {
	s.t.Helper()
	// After an early answer the stream has ended, and Recv tells how.
	if err := s.Send(e); err != nil && !errors.Is(err, io.EOF) {
		s.t.Fatal(err)
	}
}

func (s session) expect(e *event, want string) {
	s.t.Helper()
	s.send(e)
	if result, err := s.Recv(); err != nil || summary(result) != want {
		s.t.Fatalf("got %.99q, %v; want %.99q", summary(result), err, want)
	}
}

func TestEachMessageIsDecidedAndRecorded(t *testing.T) {
	r := newRig(t, pool.Config{})
	s := r.open(t.Context(), &pb.WebSocketPreflight{Config: config(map[string]any{"agent": "scout"})})
	s.expect(text(1, toolCall("read")), "1 allow")
	r.checkAllows(strings.Repeat("x", 900)) // reuses the preflight's buffer
	s.expect(text(2, ""), "2 allow")
	s.expect(text(7, "é card-1234"), "7 replace é [card]")
	s.expect(text(8, large+"card-1234"), "8 replace "+large+"[card]")
	s.expect(text(9, toolCall("drop")), "9 deny policy_denied")
	var got []string
	for _, record := range r.records() {
		if record.Get("extensions.x_sluice.run.agent") == "scout" && record.Get("session_id") == "box" &&
			record.Get("correlation_id") == "r1" && record.Get("resource.id") == "api.example" {
			got = append(got, fmt.Sprint(record.Get("verb"), " ", record.Get("decision")))
		}
	}
	const plain = "websocket.message allow"
	if want := []string{"tool.read allow", plain, plain, plain, "tool.drop deny"}; !slices.Equal(got, want) {
		t.Errorf("got records %q, want %q", got, want)
	}
}

func TestASessionFollowsASwap(t *testing.T) {
	r := newRig(t, pool.Config{})
	s := r.open(t.Context())
	s.expect(text(1, toolCall("read")), "1 allow")
	r.policy.Store(must(compile.ReadDir(os.DirFS("../../examples/starter"), "starter")))
	s.expect(text(2, toolCall("read_file")), "2 allow")
	s.expect(text(3, toolCall("read")), "3 deny policy_denied")
}

func TestAMessageThatNeedsAHeaderEditIsDenied(t *testing.T) {
	r := newRig(t, pool.Config{})
	r.open(t.Context(), &pb.WebSocketPreflight{Target: &pb.HttpRequestTarget{Host: "partner.example"}}).
		expect(text(1, "hello"), "1 deny effect_application_failed")
	if records := r.records(); len(records) != 1 || records[0].Get("reason_code") != "middleware.effect_application_failed" {
		t.Errorf("the records are %v", records)
	}
}

func frames(events ...*event) (body []byte) {
	for _, e := range events {
		body = append(body, frame(encode(e))...)
	}
	return body
}

func (r *rig) checkSession(body []byte, stall bool, want string) {
	r.t.Helper()
	var got []string
	for _, answer := range r.raw(pb.SupervisorMiddleware_EvaluateWebSocketSession_FullMethodName, body, stall) {
		result := new(pb.WebSocketSessionEventResult)
		if err := proto.Unmarshal(answer, result); err != nil {
			r.t.Error(err)
		}
		got = append(got, summary(result))
	}
	if strings.Join(got, "; ") != want {
		r.t.Errorf("got %q, want %q", got, want)
	}
	if synctest.Wait(); r.handlers.Load() != 0 {
		r.t.Error("the session has not ended")
	}
	r.checkIdle()
}

func TestSessionsOutOfOrderOrMalformed(t *testing.T) {
	opened := func(rest ...[]byte) []byte { return append(frames(preflight(), start), slices.Concat(rest...)...) }
	const refused, denied = "refuse invalid_request", "inspect; 1 deny invalid_request"
	for name, c := range map[string]struct {
		body []byte
		want string
	}{
		"no event":              {nil, refused},
		"a start first":         {frames(start), refused},
		"a message first":       {frames(text(4, "a"), preflight()), "4 deny invalid_request"},
		"an end first":          {frames(end, preflight()), ""},
		"an end before a start": {frames(preflight(), end, text(1, "a")), "inspect"},
		"two preflights":        {frames(preflight(), preflight(), text(1, "a")), "inspect; " + refused},
		"another phase":         {frames(preflight(&pb.WebSocketPreflight{Phase: 2}), text(1, "a")), "refuse invalid_phase"},
		"an invalid config":     {frames(preflight(&pb.WebSocketPreflight{Config: config(map[string]any{"mode": "x"})})), "refuse invalid_config"},
		"a deep config":         {frames(preflight(&pb.WebSocketPreflight{Config: nested(2000)})), refused},
		"a huge preflight":      {frames(preflight(&pb.WebSocketPreflight{SessionId: large})), refused},

		"sequence 0":             {opened(frames(text(0, "a"))), "inspect; 0 deny invalid_request"},
		"a sequence that sticks": {opened(frames(text(5, "a"), text(5, "a"), text(4, "a"))), "inspect; 5 allow; 5 deny invalid_request; 4 deny invalid_request"},
		"no payload":             {opened(frames(message(&pb.WebSocketMessage{Sequence: 1}))), denied},
		"a binary payload":       {opened(frames(message(&pb.WebSocketMessage{Sequence: 1, Payload: new(pb.WebSocketMessage_Binary)}))), denied},
		"text over 4 MiB":        {opened(frames(text(3, strings.Repeat("a", 4<<20+1)))), "inspect; 3 deny body_too_large"},
		"text over 5 MiB":        {opened(frames(text(3, strings.Repeat("a", 5<<20)))), "inspect; 3 deny body_too_large"},
		"an empty event":         {opened(frame()), denied},
		"garbage":                {opened(frame(bytes.Repeat([]byte{0xff}, 99))), denied},
		"two events in one":      {opened(frame(encode(text(1, "a")), encode(text(1, toolCall("drop"))))), denied},
		"a message in a start":   {opened(frame(encode(start), encode(text(1, "a")))), denied},
		"the compressed flag":    {opened([]byte{1}, frames(text(1, "a"))[1:]), denied},
		"cut short":              {opened(frames(text(1, "abc"))[:9]), denied},
		"large and cut short":    {opened(frames(text(1, large))[:50<<10]), denied},
		"a new kind of event":    {opened(frame([]byte{9<<3 | 2, 0}), frames(text(1, "a"))), "inspect; 1 allow"},
		"generation B's end":     {opened(frame([]byte{4<<3 | 2, 2, 1 << 3, 11}), frames(text(1, "a"))), "inspect"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newRig(t, pool.Config{}).checkSession(c.body, false, c.want) })
		})
	}
}

func TestStalledEventsAreDenied(t *testing.T) {
	for want, body := range map[string][]byte{
		"refuse capacity_exceeded":          nil,
		"inspect; 1 deny capacity_exceeded": append(frames(preflight()), header(9)...),
		"inspect; 6 deny capacity_exceeded": frames(preflight(), text(6, large))[:50<<10],
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			newRig(t, pool.Config{}).checkSession(body, true, want)
			checkPatience(t, start)
		})
	}
}

func TestOnlyAnsweredEventsCountTowardsTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newRig(t, pool.Config{SandboxRate: 2}).open(t.Context())
		s.expect(text(1, "a"), "1 allow")
		s.expect(text(3, large), "3 deny capacity_exceeded")
	})
}

func TestOpenSessionsCountAsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, pool.Config{})
		var last session
		for range pool.MaxInFlight {
			last = r.open(t.Context())
			synctest.Wait()
		}
		session{must(r.EvaluateWebSocketSession(t.Context())), t}.expect(preflight(), "refuse capacity_exceeded")
		last.send(end)
		synctest.Wait()
		r.open(t.Context())
	})
}

func TestEveryWayOfEndingFreesTheSession(t *testing.T) {
	type ends struct {
		*rig
		session
		conn   *grpc.ClientConn
		cancel func()
	}
	for name, finish := range map[string]func(ends){
		"an end event":         func(e ends) { e.send(end) },
		"a half-close":         func(e ends) { _ = e.CloseSend() },
		"a reset":              func(e ends) { e.cancel() },
		"a dropped connection": func(e ends) { e.conn.Close() },
		"a peer that stops reading": func(e ends) {
			e.send(text(2, strings.Repeat(large, 5)+"card-1234"))
			e.send(text(3, large+"card-1234"))
			time.Sleep(11 * time.Second)
		},
		"a graceful stop": func(e ends) {
			e.service.EndSessions()
			e.server.GracefulStop()
			if _, err := e.Recv(); status.Code(err) != codes.Unavailable {
				e.rig.t.Errorf("the session ended with %v", err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, pool.Config{})
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				conn := r.connect(grpc.WithStaticStreamWindowSize(64 << 10))
				r.SupervisorMiddlewareClient = pb.NewSupervisorMiddlewareClient(conn)
				s := r.open(ctx)
				time.Sleep(10 * time.Minute)
				s.expect(text(1, large), "1 allow")
				synctest.Wait()
				if load := r.pool.Load(); load != (pool.Load{}) {
					t.Errorf("a quiet session holds %+v", load)
				}
				finish(ends{r, s, conn, cancel})
				if synctest.Wait(); r.handlers.Load() != 0 {
					t.Error("the session has not ended")
				}
				r.checkIdle()
			})
		})
	}
}

func BenchmarkWebSocketMessage(b *testing.B) {
	s, e := newRig(b, pool.Config{}).open(b.Context()), text(0, toolCall("read"))
	b.ReportAllocs()
	for b.Loop() {
		e.GetMessage().Sequence++
		s.send(e)
		if result, err := s.Recv(); result.GetMessageResult().GetDecision() != allow {
			b.Fatal(result, err)
		}
	}
}
