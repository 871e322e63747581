package callers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"uuid"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/author/cases"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/loadtest"
)

// WebSocket gives each sandbox one session to the first case's URL, and sends each
// case's body on it as a text message.
func WebSocket(connect loadtest.Connector, all []cases.Case) (loadtest.Dialer, error) {
	upgrade, err := all[0].Request.Evaluation("", "")
	if err != nil {
		return nil, err
	}
	upgrade.Target.Scheme, upgrade.Target.Method = "wss", "GET"
	texts := make([]string, len(all))
	for i, c := range all {
		texts[i] = string(c.Request.Body)
	}
	return func(ctx context.Context, sandboxID string) (loadtest.Sender, error) {
		conn, err := connect(ctx, sandboxID)
		if err != nil {
			return nil, err
		}
		s, id := &session{ClientConn: conn, texts: texts}, uuid.NewV4().String()
		if err := s.open(ctx, &pb.WebSocketPreflight{
			SessionId: id, Phase: upgrade.Phase, Target: upgrade.Target, Context: &pb.RequestContext{RequestId: id, SandboxId: sandboxID},
		}); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return s, nil
	}, nil
}

type session struct {
	*grpc.ClientConn
	texts []string

	mu       sync.Mutex // one message at a time, as in OpenShell
	stream   grpc.BidiStreamingClient[pb.WebSocketSessionEvent, pb.WebSocketSessionEventResult]
	sequence uint64
}

func (s *session) open(ctx context.Context, preflight *pb.WebSocketPreflight) (err error) {
	// The stream lasts as long as the connection.
	if s.stream, err = pb.NewSupervisorMiddlewareClient(s).EvaluateWebSocketSession(context.WithoutCancel(ctx), typed); err != nil {
		return err
	}
	result, err := s.exchange(ctx, &pb.WebSocketSessionEvent{Event: &pb.WebSocketSessionEvent_Preflight{Preflight: preflight}})
	if err != nil {
		return err
	}
	if decision := result.GetPreflightDecision(); decision.GetAction() != pb.WebSocketPreflightAction_WEB_SOCKET_PREFLIGHT_ACTION_INSPECT {
		return fmt.Errorf("the session will not be inspected: %v", decision)
	}
	return s.stream.Send(&pb.WebSocketSessionEvent{Event: &pb.WebSocketSessionEvent_SessionStart{SessionStart: new(pb.WebSocketSessionStart)}})
}

func (s *session) exchange(ctx context.Context, event *pb.WebSocketSessionEvent) (*pb.WebSocketSessionEventResult, error) {
	defer context.AfterFunc(ctx, func() { s.Close() })()
	if err := s.stream.Send(event); err != nil {
		return nil, err
	}
	return s.stream.Recv()
}

func (s *session) Send(ctx context.Context, index int, read func(*pb.HttpRequestResult)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sequence++
	message := &pb.WebSocketMessage{Sequence: s.sequence, Payload: &pb.WebSocketMessage_Text{Text: s.texts[index]}}
	answer, err := s.exchange(ctx, &pb.WebSocketSessionEvent{Event: &pb.WebSocketSessionEvent_Message{Message: message}})
	if err != nil {
		return err
	}
	result := answer.GetMessageResult()
	if result.GetSequence() != s.sequence {
		return fmt.Errorf("message %d got the answer to %d", s.sequence, result.GetSequence())
	}
	read(&pb.HttpRequestResult{
		Decision: result.Decision, Reason: result.Reason, ReasonCode: result.ReasonCode, Findings: result.Findings,
		HasBody: result.Replacement != nil, Body: []byte(result.GetText()),
	})
	return nil
}
