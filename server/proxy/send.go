package proxy

import (
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/proxy/upstream"
)

// prepare makes the request what was judged and edited, and adds the credential.
func (x *exchange) prepare(host *upstream.Host, decision *pipeline.Decision) {
	if x.target = append(x.target[:0], decision.Path...); x.call.Request.Query != "" {
		x.target = append(append(x.target, '?'), x.call.Request.Query...)
	}
	if x.isMCP() {
		if decision.HasBody {
			x.updateMirrors(view(decision.Body))
		}
		// The answer may have to be filtered, so it is wanted whole and plain.
		x.removeHeader(fasthttp.HeaderRange)
		x.editHeader(pipeline.HeaderEdit{Action: bundle.HeaderSet, Name: fasthttp.HeaderAcceptEncoding, Value: "identity"})
	}
	for _, edit := range decision.Headers {
		x.editHeader(edit)
	}
	if decision.HasBody { // a digest of the body as sent would no longer match
		x.removeHeader("Content-MD5")
		x.removeHeader("Content-Digest")
	}
	if c := host.Credential; c != nil {
		x.editHeader(pipeline.HeaderEdit{Action: bundle.HeaderSet, Name: c.Header, Value: c.Value()})
	}
}

// forward passes on a request that is allowed, and returns once the head of the response has come.
func (x *exchange) forward(decision *pipeline.Decision) *refusal {
	host, refused := x.destination(decision)
	if refused != nil {
		return refused
	}
	x.endless = x.isMCP() && !decision.IsCall && (x.ctx.IsGet() || x.read().Method == "subscriptions/listen")
	x.prepare(host, decision)
	body, head := x.call.Request.Body, &x.head
	if decision.HasBody {
		body = decision.Body
	}
	head.Reset()
	head.DisableNormalizing()
	head.SetNoDefaultContentType(true)
	head.SetMethod(decision.Method)
	head.SetRequestURIBytes(x.target)
	head.SetHost(host.Authority)
	for _, h := range x.headers {
		head.Add(h.Name, h.Value)
	}
	if len(body) > 0 || head.IsPost() || head.IsPut() || head.IsPatch() {
		head.SetContentLength(len(body))
	}
	var err error
	if x.link, err = host.Send(head, body, x); err != nil {
		return x.failure(err)
	}
	x.dropBody()
	return nil
}

// dropBody gives back a large body's memory, since the answer may stream for minutes.
// The decision points into it, and is of no more use.
func (x *exchange) dropBody() {
	x.call.Ticket.Decoded.ReleaseAll()
	if x.body.size <= pipeline.SmallBodyBytes {
		return
	}
	if x.isMCP() {
		m := x.read()
		*m = mcp.Message{ID: rawjson.Value(strings.Clone(string(m.ID))), Method: strings.Clone(m.Method)}
	}
	x.call.Request.Body = nil
	x.body.free()
	x.call.Ticket.Received.ReleaseAll()
}
