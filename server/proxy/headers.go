package proxy

import (
	"slices"
	"strings"

	"github.com/valyala/fasthttp"
	"golang.org/x/net/http/httpguts"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/pipeline"
)

// Header names here are in the case that fasthttp gives them.

// endsAtProxy reports whether a header is about one connection alone.
func endsAtProxy(name string, connection []string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Content-Length":
		return true
	}
	return httpguts.HeaderValuesContainsToken(connection, name)
}

// staysBehind reports whether a request's header is meant for the proxy, or could
// make a Server act on another method or path than was judged.
func staysBehind(name string) bool {
	switch name {
	case "Host", "Authorization", apiKeyHeader, "Expect", "Origin",
		"X-Http-Method", "X-Http-Method-Override", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url":
		return true
	}
	return false
}

// isHidden reports whether a header that is passed on is kept from policy, as on OpenShell.
func isHidden(name string) bool {
	return name == "Cookie" || strings.HasPrefix(name, "X-Amz-") || strings.HasPrefix(name, "X-Openshell-Credential")
}

// views appends header values as strings.
func views(to []string, values [][]byte) []string {
	for _, value := range values {
		to = append(to, view(value))
	}
	return to
}

func (x *exchange) readHeaders() {
	head, request := &x.ctx.Request.Header, &x.call.Request
	connection := views(make([]string, 0, 2), head.PeekAll(fasthttp.HeaderConnection))
	for name, value := range head.All() {
		h := pipeline.Header{Name: view(name), Value: view(value)}
		if endsAtProxy(h.Name, connection) || staysBehind(h.Name) || !httpguts.ValidHeaderFieldName(h.Name) || strings.Contains(h.Value, x.token) {
			continue
		}
		if isHidden(h.Name) {
			h.Value = strings.Clone(h.Value) // fasthttp joins cookies in memory that it uses again
		} else {
			request.Headers = append(request.Headers, h)
		}
		x.headers = append(x.headers, h)
	}
}

// header returns the first value of a header that is passed on.
func (x *exchange) header(name string) string {
	for _, h := range x.headers {
		if h.Name == name {
			return h.Value
		}
	}
	return ""
}

func (x *exchange) removeHeader(name string) {
	x.headers = slices.DeleteFunc(x.headers, func(h pipeline.Header) bool { return strings.EqualFold(h.Name, name) })
}

func (x *exchange) editHeader(edit pipeline.HeaderEdit) {
	if edit.Action != bundle.HeaderAdd {
		x.removeHeader(edit.Name)
	}
	if edit.Action != bundle.HeaderRemove {
		x.headers = append(x.headers, pipeline.Header{Name: edit.Name, Value: edit.Value})
	}
}

// copyResponseHeaders passes on all but those of the connection and of the body's framing.
func copyResponseHeaders(to, from *fasthttp.ResponseHeader) {
	to.SetStatusCode(from.StatusCode())
	connection := views(make([]string, 0, 2), from.PeekAll(fasthttp.HeaderConnection))
	for name, value := range from.All() {
		// Alt-Svc would tell the caller to look for the proxy somewhere else.
		if !endsAtProxy(view(name), connection) && view(name) != "Alt-Svc" {
			to.AddBytesKV(name, value)
		}
	}
}
