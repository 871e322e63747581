package proxy

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/internal/rewrite"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/proxy/upstream"
)

// refusal is the proxy's own answer to a request that it does not pass on.
type refusal struct {
	status        int
	code, message string
}

var (
	noToken       = &refusal{fasthttp.StatusUnauthorized, "unauthenticated", "send the run's token as Authorization: Bearer, or as x-api-key"}
	badToken      = &refusal{fasthttp.StatusUnauthorized, "unauthenticated", "the token is not a run's, or has expired or been revoked"}
	abandoned     = &refusal{fasthttp.StatusForbidden, string(pipeline.ApprovalCancelled), "the call was approved, but its caller or its token was gone by then"}
	foreignOrigin = &refusal{fasthttp.StatusForbidden, "foreign_origin", "a web page of that origin may not call the proxy"}
	unknownServer = &refusal{fasthttp.StatusNotFound, "unknown_server", "the path does not start with the name of a Server that has a url"}
	badMethod     = &refusal{fasthttp.StatusMethodNotAllowed, "invalid_request", "the proxy passes on neither CONNECT nor TRACE"}
	badTarget     = &refusal{fasthttp.StatusBadRequest, "invalid_request", "ask for /<server>/…, without a space or a fragment"}
	badPage       = &refusal{fasthttp.StatusBadRequest, "invalid_request", "ask for a page as /<server>/https://HOST/PATH, with the host in ASCII and no user"}
	tokenInURL    = &refusal{fasthttp.StatusBadRequest, "invalid_request", "the URL holds the run's token, which must not leave"}

	mirrorMismatch = &refusal{fasthttp.StatusBadRequest, "header_mismatch", "an Mcp-Method, Mcp-Name or Mcp-Param header disagrees with the body"}
)

// denial gives a status that SDKs retry only to what waiting may cure.
func denial(decision *pipeline.Decision) *refusal {
	r := &refusal{fasthttp.StatusForbidden, string(decision.Code), strings.Clone(decision.Reason)}
	switch decision.Code {
	case pipeline.InvalidRequest, pipeline.UnreadableBody, pipeline.InvalidMCPRequest:
		r.status = fasthttp.StatusBadRequest
	case pipeline.BodyTooLarge:
		r.status = fasthttp.StatusRequestEntityTooLarge
	case pipeline.CapacityExceeded:
		r.status = fasthttp.StatusTooManyRequests
	case pipeline.AuditUnavailable:
		r.status = fasthttp.StatusServiceUnavailable
	}
	return r
}

// failure tells the operator why a Server gave no answer. The agent learns no addresses.
func (x *exchange) failure(err error) *refusal {
	if !errors.Is(err, errHungUp) {
		x.proxy.warnings.Do(func() { slog.Warn("a request got no answer", "server", x.server.Name, "run", x.run.Name, "error", err) })
	}
	if errors.Is(err, upstream.ErrPrivateAddress) {
		return &refusal{fasthttp.StatusForbidden, "private_address", upstream.ErrPrivateAddress.Error()}
	}
	return &refusal{fasthttp.StatusBadGateway, "upstream_failed", fmt.Sprintf("sluice has no answer from the Server %q that it can pass on", x.server.Name)}
}

// answer refuses in the caller's own protocol.
func (x *exchange) answer(r *refusal) {
	response := &x.ctx.Response
	response.Reset()
	response.Header.SetContentType("application/json")
	status, body := r.status, r.inJSON()
	if x.isMCP() {
		status, body = r.inMCP(x.read())
	}
	if status == fasthttp.StatusUnauthorized {
		response.Header.Set(fasthttp.HeaderWWWAuthenticate, `Bearer realm="sluice"`)
	}
	response.SetStatusCode(status)
	response.SetBodyString(body)
}

// inMCP answers a denied request with 200, since clients take 403 for a failure of the transport.
func (r *refusal) inMCP(m *mcp.Message) (status int, message string) {
	code := mcp.InvalidRequest
	switch {
	case r.status == fasthttp.StatusForbidden && m.IsRequest():
		return fasthttp.StatusOK, m.Refusal(r.message)
	case r.status == fasthttp.StatusForbidden:
		code = mcp.Forbidden
	case r == mirrorMismatch:
		code = mcp.HeaderMismatch
	case r.status >= fasthttp.StatusTooManyRequests:
		code = mcp.InternalError
	}
	return r.status, mcp.Error(m.ID, code, r.message)
}

// inJSON is at once Anthropic's envelope, OpenAI's, and an error event on OpenAI's WebSocket.
func (r *refusal) inJSON() string {
	return fmt.Sprintf(`{"type":"error","status":%d,"error":{"type":%q,"code":%s,"message":%s}}`,
		r.status, r.errorType(), rewrite.Quote(r.code), rewrite.Quote(r.message))
}

func (r *refusal) errorType() string {
	switch r.status {
	case fasthttp.StatusUnauthorized:
		return "authentication_error"
	case fasthttp.StatusForbidden:
		return "permission_error"
	case fasthttp.StatusNotFound:
		return "not_found_error"
	case fasthttp.StatusRequestEntityTooLarge:
		return "request_too_large"
	case fasthttp.StatusTooManyRequests:
		return "rate_limit_error"
	case fasthttp.StatusBadGateway, fasthttp.StatusServiceUnavailable:
		return "api_error"
	}
	return "invalid_request_error"
}
