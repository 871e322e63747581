package proxy

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/token"
)

const (
	// watchInterval is how often a held call's connection and token are looked at.
	watchInterval    = 500 * time.Millisecond
	progressInterval = 5 * time.Second

	waitingMessage = "waiting for a person to approve this call"
)

var errNoResponse = errors.New("the server's answer is not a JSON-RPC response")

// holds lists the held MCP requests, for a cancellation to find them.
type holds struct {
	mu sync.Mutex
	// Clients without a session that share a token may also share an id.
	cancels map[holdKey]map[*exchange]context.CancelFunc
}

type holdKey struct {
	run                 token.Run
	server, session, id string
}

func (x *exchange) holdKey(id rawjson.Value) holdKey {
	return holdKey{*x.run, x.server.Name, strings.Clone(x.header("Mcp-Session-Id")), mcp.Key(id)}
}

func (h *holds) add(key holdKey, x *exchange, cancel context.CancelFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.cancels[key] == nil {
		h.cancels[key] = map[*exchange]context.CancelFunc{}
	}
	h.cancels[key][x] = cancel
}

func (h *holds) remove(key holdKey, x *exchange) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if delete(h.cancels[key], x); len(h.cancels[key]) == 0 {
		delete(h.cancels, key)
	}
}

func (h *holds) cancel(key holdKey) (found bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, cancel := range h.cancels[key] {
		cancel()
	}
	return len(h.cancels[key]) > 0
}

// cancelsHold carries out a cancellation of a held request, of which the Server never heard.
func (x *exchange) cancelsHold() bool {
	if !x.isMCP() {
		return false
	}
	id := x.read().Cancels()
	return id != "" && x.proxy.holds.cancel(x.holdKey(id))
}

// hold keeps the caller waiting for a person. Only a call that asks for progress
// is answered with a stream, since that gives up the Server's status and headers.
func (x *exchange) hold() *refusal {
	wait, cancel := context.WithCancel(x.proxy.serving)
	x.endHold = cancel
	if x.isMCP() && x.read().IsRequest() {
		key := x.holdKey(x.read().ID)
		x.proxy.holds.add(key, x, cancel)
		x.endHold = func() {
			cancel()
			x.proxy.holds.remove(key, x)
		}
		if asked := x.read().ProgressToken(); asked != "" && x.acceptsEvents() {
			x.progress.Token = rawjson.Value(strings.Clone(string(asked))) // it outlives the body
			x.ctx.SetContentType(mcp.EventStream)
			x.ctx.Response.Header.Set(fasthttp.HeaderCacheControl, "no-cache")
			x.stream(unknownLength, func(w io.Writer) error { return x.holdInStream(wait, w) })
			return nil
		}
	}
	decision, refused := x.await(wait, func() {})
	if refused != nil {
		return refused
	}
	return x.carryOut(decision)
}

func (x *exchange) acceptsEvents() bool {
	for _, h := range x.headers {
		if h.Name == fasthttp.HeaderAccept && strings.Contains(strings.ToLower(h.Value), mcp.EventStream) {
			return true
		}
	}
	return false
}

// await reports progress until the call is decided, and cancels it if the caller goes.
func (x *exchange) await(wait context.Context, report func()) (*pipeline.Decision, *refusal) {
	decided := make(chan *pipeline.Decision)
	go func() { decided <- x.call.Await(wait) }()
	report()
	for watch, progress := time.Tick(watchInterval), time.Tick(progressInterval); ; {
		select {
		case <-progress:
			report()
		case <-watch:
			if x.Gone() != nil {
				x.endHold()
			}
		case decision := <-decided:
			// The caller may have gone since the last look, and then the call must not run.
			if x.endHold(); decision.Allowed && x.Gone() != nil {
				return nil, abandoned
			}
			return decision, nil
		}
	}
}

func (x *exchange) holdInStream(wait context.Context, w io.Writer) error {
	emit := func(message string) error {
		_, err := w.Write(mcp.AppendEvent(nil, message))
		return err
	}
	decision, refused := x.await(wait, func() {
		if emit(x.progress.Next(waitingMessage)) != nil {
			x.endHold()
		}
	})
	if refused == nil {
		refused = x.forward(decision)
	}
	if refused == nil && mcp.IsEventStream(view(x.link.Response.Header.ContentType())) {
		return x.relayEvents(w)
	}
	if refused == nil {
		message, err := x.readResponse()
		if err == nil {
			return emit(message)
		}
		refused = x.failure(err)
	}
	_, message := refused.inMCP(x.read())
	return emit(message)
}

// readResponse reads an answer that the caller can tie to its request without the HTTP status.
func (x *exchange) readResponse() (string, error) {
	message, err := x.readMessage()
	if err == nil && mcp.Read(message).ID == "" {
		err = errNoResponse
	}
	return message, err
}
