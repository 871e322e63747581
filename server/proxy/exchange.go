package proxy

import (
	"context"
	"errors"
	"net/url"
	"unsafe"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
	"github.com/sluice/sluice/server/proxy/upstream"
	"github.com/sluice/sluice/server/token"
)

var errHungUp = errors.New("the caller hung up")

// exchange is one request and its response. Its strings point into the request.
type exchange struct {
	proxy *Proxy
	call  desk.Call
	head  fasthttp.RequestHeader
	// headers are those to pass on, of which policy sees most.
	headers []pipeline.Header
	// path and target keep their memory for the next request.
	path, target []byte
	particulars
}

// particulars are what an exchange forgets between requests.
type particulars struct {
	ctx   *fasthttp.RequestCtx
	token string
	run   *token.Run
	// server is the one that the request belongs to, or failing that the one it names.
	server *compile.Server
	// origin is the scheme and host of the request's real URL.
	origin *url.URL
	body   buffer
	// message is read on first use.
	message  *mcp.Message
	envelope mcp.Message
	progress mcp.Progress
	// endHold, set for a call that was held, cancels the wait if that is not over.
	endHold func()
	link    *upstream.Link
	// streams is set when the response outlives the handler, and endless when it has no end of its own.
	streams, endless bool
}

func (p *Proxy) handle(ctx *fasthttp.RequestCtx) {
	x := p.exchanges.Get().(*exchange)
	x.ctx = ctx
	if refused := x.serve(); refused != nil {
		x.answer(refused)
	}
	if !x.streams {
		x.close()
	}
}

func (x *exchange) serve() *refusal {
	if refused := x.authenticate(); refused != nil {
		return refused
	}
	if refused := x.route(); refused != nil {
		return refused
	}
	decision, refused := x.decide()
	switch {
	case refused != nil:
		return refused
	case x.call.IsHeld():
		return x.hold()
	case decision.Allowed && !decision.IsCall && x.cancelsHold():
		x.ctx.SetStatusCode(fasthttp.StatusAccepted)
		return nil
	}
	return x.carryOut(decision)
}

func (x *exchange) decide() (*pipeline.Decision, *refusal) {
	p, request := x.proxy, &x.call.Request
	request.SandboxID, request.MaxBody, x.call.CanHold = x.run.Name, p.maxBody, true
	request.Run = pipeline.Run{Namespace: x.run.Namespace, Agent: x.run.Agent, Version: x.run.Version, Act: x.run.Act}
	if !p.desk.Admit(&x.call, x.run.Name) {
		return nil, denial(x.call.Shed())
	}
	if stream := x.ctx.RequestBodyStream(); stream != nil {
		if refused := p.receive(&x.call, &x.body, stream, x.ctx.Request.Header.ContentLength()); refused != nil {
			return nil, refused
		}
	}
	x.readHeaders()
	if x.isMCP() && !x.mirrorsAgree() {
		x.call.Refuse(pipeline.InvalidMCPRequest)
		return nil, mirrorMismatch
	}
	return x.call.Decide(p.draining), nil
}

// carryOut answers with what the Server says to a request that is allowed.
func (x *exchange) carryOut(decision *pipeline.Decision) *refusal {
	if x.isUpgrade() {
		return x.tunnel(decision)
	}
	if refused := x.forward(decision); refused != nil {
		return refused
	}
	return x.respond(decision.IsCall)
}

func (x *exchange) isMCP() bool { return x.server != nil && x.server.Kind == bundle.ServerMCP }

// Gone returns the reason, if there is one, to wait for the Server no longer.
func (x *exchange) Gone() error {
	life := x.proxy.draining
	if x.endless {
		life = x.proxy.serving
	}
	if life.Err() != nil {
		return context.Cause(life)
	}
	if upstream.HasHungUp(x.ctx.Conn()) {
		return errHungUp
	}
	_, err := x.proxy.runs.Verify(x.token)
	return err
}

func (x *exchange) close() {
	if x.endHold != nil {
		x.endHold()
	}
	if x.call.IsHeld() { // the caller left before its stream began
		cancelled, cancel := context.WithCancel(context.Background())
		cancel()
		x.call.Await(cancelled)
	}
	if x.link != nil {
		x.link.Done()
	}
	x.call.Close()
	x.body.free()
	clear(x.headers)
	x.headers, x.particulars = x.headers[:0], particulars{}
	x.proxy.exchanges.Put(x)
}

// view returns bytes as a string, for as long as they do not change.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
