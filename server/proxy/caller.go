package proxy

import (
	"net/url"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/internal/urlpart"
)

const apiKeyHeader = "X-Api-Key"

// authenticate finds the run, whose token stands where the caller's SDK puts a key.
func (x *exchange) authenticate() *refusal {
	head := &x.ctx.Request.Header
	if origin := head.Peek(fasthttp.HeaderOrigin); len(origin) > 0 && !isLocalOrigin(string(origin)) {
		return foreignOrigin
	}
	refused := noToken
	if scheme, bearer, _ := strings.Cut(view(head.Peek(fasthttp.HeaderAuthorization)), " "); strings.EqualFold(scheme, "Bearer") {
		refused = x.verify(strings.TrimSpace(bearer))
	}
	if refused != nil {
		if key := head.Peek(apiKeyHeader); len(key) > 0 {
			return x.verify(view(key))
		}
	}
	return refused
}

func (x *exchange) verify(token string) *refusal {
	run, err := x.proxy.runs.Verify(token)
	if err != nil {
		return badToken
	}
	x.token, x.run = token, run
	return nil
}

// isLocalOrigin does not compare with the Host header, which DNS rebinding makes agree.
func isLocalOrigin(origin string) bool {
	address, err := url.Parse(origin)
	return err == nil && urlpart.IsLoopback(address.Hostname())
}
