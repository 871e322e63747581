package stdio

import (
	"context"
	"time"
	"unsafe"
	"uuid"

	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
)

// progressInterval is well within the minute after which clients commonly give up.
const progressInterval = 5 * time.Second

// relayClient decides the client's messages in order, until it or the server hangs up.
func (s *Session) relayClient(ctx context.Context) {
	call := new(desk.Call)
	for line, whole := range lines(s.config.In, s.config.MaxLine) {
		if ctx.Err() != nil {
			return
		}
		message := mcp.Read(line)
		if id := message.Cancels(); id != "" && s.holds.cancel(id) {
			continue // the server has never heard of that request
		}
		call.CanHold = message.IsRequest()
		decision := s.decide(ctx, call, line, whole)
		if call.IsHeld() {
			s.hold(ctx, call, line, message)
			call = new(desk.Call)
			continue
		}
		var err error
		if decision.Allowed {
			s.audience.noteClient(message)
			err = s.toServer.send(allowed(line, decision))
		} else {
			err = s.refuse(message, decision)
		}
		if call.Close(); err != nil {
			return
		}
	}
}

func (s *Session) decide(ctx context.Context, call *desk.Call, line string, whole bool) *pipeline.Decision {
	call.Request = s.request()
	call.Request.ID = uuid.New().String()
	switch {
	case !s.desk.Admit(call, s.config.RunName):
		return call.Shed()
	case !whole:
		return call.Refuse(pipeline.BodyTooLarge)
	case !isMessage(line):
		return call.Refuse(pipeline.InvalidMCPRequest)
	case len(line) > pipeline.SmallBodyBytes && !call.Ticket.Received.Acquire(ctx, len(line)):
		return call.Shed()
	}
	call.Request.Body = unsafe.Slice(unsafe.StringData(line), len(line))
	return call.Decide(ctx)
}

// hold takes over a call that waits for a person, so that other messages can pass it.
func (s *Session) hold(ctx context.Context, call *desk.Call, line string, message mcp.Message) {
	s.holds.start(ctx, message, func(ctx context.Context, h *hold) {
		defer call.Close()
		decision := s.await(ctx, call, &h.progress)
		// A peer that cannot be written to has gone, which its reader will find.
		if decision.Allowed {
			_ = s.toServer.sendIf(allowed(line, decision), func() bool { return s.holds.release(ctx, h) })
		} else if s.holds.drop(ctx, h) {
			_ = s.refuse(message, decision)
		}
	})
}

// await reports progress until a held call has its final decision.
func (s *Session) await(ctx context.Context, call *desk.Call, progress *mcp.Progress) *pipeline.Decision {
	decided := make(chan *pipeline.Decision, 1)
	go func() { decided <- call.Await(ctx) }()
	for ticks := time.Tick(progressInterval); ; {
		_ = s.toClient.send(progress.Next("waiting for a person's approval"))
		select {
		case decision := <-decided:
			return decision
		case <-ticks:
		}
	}
}

// allowed returns a message as policy lets it go.
func allowed(line string, decision *pipeline.Decision) string {
	if decision.HasBody {
		return string(decision.Body)
	}
	return line
}

// refuse answers whoever waits on a denied message.
func (s *Session) refuse(message mcp.Message, decision *pipeline.Decision) error {
	unread := decision.Code == pipeline.BodyTooLarge || decision.Code == pipeline.InvalidMCPRequest
	switch {
	case unread && !message.IsRequest():
		return s.toClient.send(mcp.Error("", mcp.InvalidRequest, decision.Reason))
	case isResponse(message):
		return s.toServer.send(mcp.Error(message.ID, mcp.Forbidden, decision.Reason))
	}
	return s.toClient.send(message.Refusal(decision.Reason))
}
