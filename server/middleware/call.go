package middleware

import (
	"errors"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/internal/bufpool"
	"github.com/sluice/sluice/internal/wire"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/auth"
	"github.com/sluice/sluice/server/desk"
)

// peer is the other end of one gRPC stream.
type peer struct {
	stream grpc.ServerStream
	frames wire.Frames
	// caller is nil without tokens.
	caller *auth.Caller
}

func peerOf(stream grpc.ServerStream) peer {
	ctx := stream.Context()
	return peer{stream, wire.FramesOf(ctx), auth.CallerOf(ctx)}
}

// call is the working memory for one message: an HTTP request, or an event of a
// WebSocket session or of a response.
type call struct {
	desk.Call
	service *Service
	peer
	// session is nil for an HTTP request.
	session *session
	// inResponse says that the message is an event of a response.
	inResponse bool

	// message is as much as has been read of size bytes.
	message *[]byte
	size    int

	admitted, answering bool
	watched             watchEntry
	expired             chan struct{}

	evaluation pb.HttpRequestEvaluation
	result     pb.HttpRequestResult
}

func (s *Service) begin(p peer, session *session) *call {
	c := s.calls.Get().(*call)
	c.peer, c.session = p, session
	return c
}

func (c *call) recycle() {
	c.Close()
	c.peer, c.session, c.size, c.inResponse, c.admitted, c.answering = peer{}, nil, 0, false, false, false
	c.evaluation.Body = nil // ResetVT would keep it, and with it the buffer
	c.evaluation.ResetVT()
	c.result.Body, c.result.Reason = nil, ""
	if c.message != nil {
		bufpool.Put(c.message)
		c.message = nil
	}
	c.service.calls.Put(c)
}

// sandbox returns whose call this is, by the best word on it: the token's, else
// the session's, else what the message claims.
func (c *call) sandbox(claimed string) string {
	switch {
	case c.caller != nil:
		return c.caller.SandboxID
	case c.session != nil && c.session.isOpen():
		return c.session.upgrade.SandboxID
	}
	return claimed
}

// checkClaim holds a message to its token. One that names no sandbox is no
// impostor, and is left for attest to deny.
func (c *call) checkClaim(claimed string) error {
	if c.caller == nil || claimed == "" {
		return nil
	}
	return c.caller.CheckSandbox(claimed)
}

// attest checks the decoded request's sandbox, which need not be the one that the
// head of its message showed. It then returns the request's own fault, if any.
func (c *call) attest(fault pipeline.Code) error {
	if err := c.checkClaim(c.Request.SandboxID); err != nil {
		return err
	}
	c.Request.Attested = c.caller != nil && c.Request.SandboxID != ""
	switch {
	case fault != "":
		return desk.Refusal(fault)
	case c.caller != nil && !c.Request.Attested:
		return desk.Refusal(pipeline.InvalidRequest)
	}
	return nil
}

// errEnded means that the stream has had its last answer.
var errEnded = errors.New("the stream has ended")

// outcome returns what a handler should, after err. What is not errEnded is a
// token for another sandbox, or a caller that has gone.
func outcome(err error) error {
	if errors.Is(err, errEnded) {
		return nil
	}
	return err
}

// deny answers a refusal, and passes on any other error.
func (c *call) deny(err error) error {
	if code, refused := desk.CodeOf(err); refused {
		return c.answer(c.refuse(code))
	}
	return err
}

func (c *call) refuse(code pipeline.Code) *pipeline.Decision {
	if !c.admitted {
		c.service.desk.Admit(&c.Call, c.sandbox(""))
	}
	if code == pipeline.CapacityExceeded {
		return c.Shed()
	}
	if c.Request.SandboxID == "" {
		c.Request.SandboxID = c.Ticket.SandboxID()
	}
	return c.Refuse(code)
}

// answer can block only in a session, whose peer may not have read the last answer.
func (c *call) answer(decision *pipeline.Decision) error {
	if c.session == nil {
		return c.send(decision)
	}
	c.answering = true
	return c.inTime(func(c *call) error { return c.send(decision) })
}

func (c *call) send(decision *pipeline.Decision) error {
	if c.session != nil {
		return c.stream.SendMsg(c.session.resultOf(decision))
	}
	ToResult(decision, &c.result)
	return c.stream.SendMsg(&c.result)
}
