package middleware

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"unsafe"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/sluice/sluice/internal/wire"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
)

// session is all that a WebSocket connection holds between messages. Each event
// borrows a call, as an HTTP request does.
type session struct {
	service *Service
	peer
	// busy is held from an event's header to its answer.
	busy sync.Mutex

	// upgrade is what the preflight said, once it has been accepted.
	upgrade *pipeline.Request
	// leave stops an open session from counting against its sandbox.
	leave func()
	// latest is the highest sequence so far.
	latest uint64

	// These say what the present event's answer is to be: a preflight's, or else
	// that of the message with this sequence.
	isPreflight bool
	sequence    uint64
}

// followSession serves EvaluateWebSocketSession.
func (s *Service) followSession(_ any, stream grpc.ServerStream) error {
	w := &session{service: s, peer: peerOf(stream)}
	defer context.AfterFunc(s.stopping, w.interrupt)()
	err := w.handleEvent((*call).readFirst)
	for err == nil {
		err = w.awaitEvent()
	}
	if w.isOpen() {
		w.leave()
	}
	return outcome(err)
}

func (w *session) isOpen() bool { return w.upgrade != nil }

func (w *session) interrupt() {
	w.busy.Lock()
	defer w.busy.Unlock()
	w.frames.Close(codes.Unavailable, "the server is stopping")
}

// awaitEvent handles the next event. It waits without limit, since a connection may be quiet.
func (w *session) awaitEvent() error {
	switch size, err := w.frames.Next(); {
	case err == nil:
		return w.handleEvent(func(c *call) error {
			c.size = size
			return c.readHead()
		})
	case errors.Is(err, wire.ErrMalformed):
		return w.handleEvent(func(*call) error { return err })
	case errors.Is(err, io.EOF):
		return errEnded
	default:
		return err
	}
}

// handleEvent returns nil if the session goes on.
func (w *session) handleEvent(readHead func(*call) error) error {
	w.busy.Lock()
	defer w.busy.Unlock()
	c := w.service.begin(w.peer, w)
	defer c.recycle()
	// Until the event can be read, the best guess at what it is.
	if w.isPreflight, w.sequence = !w.isOpen(), w.latest+1; w.isOpen() {
		c.Request = *w.upgrade
	}
	err := c.inTime(readHead)
	if err == nil {
		err = w.dispatch(c)
	}
	if err == nil {
		return nil
	}
	if err = c.deny(err); err == nil && c.isWhole() && w.isOpen() && !w.isPreflight {
		return nil // ending the session is up to OpenShell, as after any denial
	}
	return cmp.Or(err, errEnded)
}

func (w *session) dispatch(c *call) error {
	switch kind, head := peekEvent(*c.message); kind {
	case preflightEvent:
		w.isPreflight = true
		return w.preflight(c, head)
	case messageEvent:
		w.isPreflight = false
		return w.message(c, head)
	case endEvent:
		return errEnded
	default:
		// The session's start needs no answer. Nor, it must be hoped, does a kind of
		// event that a later OpenShell adds.
		if _, whole := eventContent(*c.message); kind == 0 || !whole || !c.isWhole() || !w.isOpen() {
			return desk.Refusal(pipeline.InvalidRequest)
		}
		return nil
	}
}

// preflight asks to see the messages. It consults no policy, since the upgrade has
// already been judged as an HTTP request.
func (w *session) preflight(c *call, head []byte) error {
	if w.isOpen() || c.size > maxPreflightBytes {
		return desk.Refusal(pipeline.InvalidRequest)
	}
	if err := c.receive(peekSandboxID(head, preflightContextField)); err != nil {
		return err
	}
	// This decoder copies, so that the session can keep the strings.
	var preflight pb.WebSocketPreflight
	if content, ok := eventContent(*c.message); !ok || shallow.Unmarshal(content, &preflight) != nil {
		return desk.Refusal(pipeline.InvalidRequest)
	}
	if err := c.attest(ToRequest(&pb.HttpRequestEvaluation{
		Phase: preflight.GetPhase(), Context: preflight.GetContext(), Config: preflight.GetConfig(), Target: preflight.GetTarget(),
	}, &c.Request)); err != nil {
		return err
	}
	w.upgrade, w.leave = new(c.Request), c.Ticket.Linger()
	w.upgrade.Headers, w.upgrade.WebSocket = nil, true
	return c.answer(&pipeline.Decision{Allowed: true})
}

func (w *session) message(c *call, head []byte) error {
	if sequence, found := peekSequence(head); found {
		w.sequence = sequence
	}
	if !w.isOpen() {
		return desk.Refusal(pipeline.InvalidRequest)
	}
	if err := c.receive(""); err != nil {
		return err
	}
	var message pb.WebSocketMessage
	if content, ok := eventContent(*c.message); !ok || message.UnmarshalVTUnsafe(content) != nil {
		return desk.Refusal(pipeline.InvalidRequest)
	}
	w.sequence = message.GetSequence()
	payload, isText := message.GetPayload().(*pb.WebSocketMessage_Text)
	if !isText || w.sequence <= w.latest {
		return desk.Refusal(pipeline.InvalidRequest)
	}
	w.latest = w.sequence
	c.Request.Body = unsafe.Slice(unsafe.StringData(payload.Text), len(payload.Text))
	return c.answer(c.Decide(w.stream.Context()))
}

func (w *session) resultOf(decision *pipeline.Decision) *pb.WebSocketSessionEventResult {
	if w.isPreflight {
		return toPreflightResult(decision)
	}
	return toMessageResult(decision, w.sequence)
}
