package proxy

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
)

// relayMessages carries a WebSocket until either side ends it, and ends the other alike.
func (x *exchange) relayMessages(caller, server *websocket.Conn) {
	caller.SetReadLimit(-1) // buffer.fill bounds whatever is held
	server.SetReadLimit(-1)
	life, end := context.WithCancelCause(x.proxy.serving)
	var relays sync.WaitGroup
	// The library drops a connection when a read's context ends, with no word of why.
	ctx := context.Background()
	relays.Go(func() { end(x.relayRequests(ctx, caller, server)) })
	relays.Go(func() { end(x.relayResponses(ctx, caller, server)) })
	<-life.Done()
	closing, ok := errors.AsType[websocket.CloseError](context.Cause(life))
	if !ok {
		closing.Code = websocket.StatusGoingAway
	}
	for _, conn := range []*websocket.Conn{caller, server} {
		relays.Go(func() { _ = conn.Close(closing.Code, closing.Reason) }) // one is closed already
	}
	relays.Wait()
}

// nextMessage waits for a message, which passes only while the run's token holds.
func (x *exchange) nextMessage(ctx context.Context, from *websocket.Conn) (websocket.MessageType, io.Reader, error) {
	kind, stream, err := from.Reader(ctx)
	if _, invalid := x.proxy.runs.Verify(x.token); err == nil && invalid != nil {
		err = badToken.inClose()
	}
	return kind, stream, err
}

func (x *exchange) relayRequests(ctx context.Context, caller, server *websocket.Conn) error {
	var call desk.Call
	for {
		kind, stream, err := x.nextMessage(ctx, caller)
		if err != nil {
			return err
		}
		if err := x.relayRequest(ctx, &call, kind, stream, caller, server); err != nil {
			return err
		}
	}
}

// relayRequest decides one message. A binary one is decided too, since a Server may read it as text.
func (x *exchange) relayRequest(ctx context.Context, call *desk.Call, kind websocket.MessageType, stream io.Reader, caller, server *websocket.Conn) error {
	var body buffer
	defer body.free()
	defer call.Close()
	call.Request = x.call.Request
	call.Request.WebSocket, call.Request.Approved = true, nil
	call.Request.Headers = slices.DeleteFunc(slices.Clone(call.Request.Headers), func(h pipeline.Header) bool {
		return strings.HasPrefix(h.Name, "Content-") // they would change how the message is read
	})
	if !x.proxy.desk.Admit(call, x.run.Name) {
		return denial(call.Shed()).inClose()
	}
	stalled := time.AfterFunc(readTimeout, func() { _ = caller.CloseNow() })
	refused := x.proxy.receive(call, &body, stream, unknownLength)
	if stalled.Stop(); refused != nil {
		return refused.inClose()
	}
	switch decision := call.Decide(x.proxy.draining); {
	case decision.HasBody && decision.Allowed:
		return server.Write(ctx, kind, decision.Body)
	case decision.Allowed:
		return server.Write(ctx, kind, body.bytes())
	case x.isMCP():
		_, message := denial(decision).inMCP(new(mcp.Read(view(body.bytes()))))
		return caller.Write(ctx, websocket.MessageText, []byte(message))
	case x.server.Kind == bundle.ServerModel:
		return caller.Write(ctx, websocket.MessageText, []byte(denial(decision).inJSON()))
	default:
		return denial(decision).inClose()
	}
}

func (x *exchange) relayResponses(ctx context.Context, caller, server *websocket.Conn) error {
	for {
		kind, stream, err := x.nextMessage(ctx, server)
		if err != nil {
			return err
		}
		if err := x.relayResponse(ctx, kind, stream, caller); err != nil {
			return err
		}
	}
}

// relayResponse holds a message whole only where it may be a list of tools.
func (x *exchange) relayResponse(ctx context.Context, kind websocket.MessageType, stream io.Reader, caller *websocket.Conn) error {
	if x.isMCP() {
		message, err := x.readEdited(stream)
		if err != nil {
			return err
		}
		return caller.Write(ctx, kind, []byte(message))
	}
	w, err := caller.Writer(ctx, kind)
	if err != nil {
		return err
	}
	if err := x.copyTo(w, stream); err != nil {
		return err
	}
	return w.Close()
}

// inClose refuses by closing a WebSocket, whose protocol has no way to answer one message.
func (r *refusal) inClose() error {
	const maxReasonBytes = 123
	closing := websocket.CloseError{Code: websocket.StatusPolicyViolation, Reason: strings.ToValidUTF8(r.message[:min(len(r.message), maxReasonBytes)], "")}
	switch r.status {
	case fasthttp.StatusRequestEntityTooLarge:
		closing.Code = websocket.StatusMessageTooBig
	case fasthttp.StatusTooManyRequests:
		closing.Code = websocket.StatusTryAgainLater
	}
	return closing
}
