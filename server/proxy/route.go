package proxy

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/urlpart"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/proxy/upstream"
)

// route turns /<server>/… into the real URL, which is what policy judges.
func (x *exchange) route() *refusal {
	head, request := &x.ctx.Request.Header, &x.call.Request
	target, isPath := strings.CutPrefix(view(head.RequestURI()), "/")
	request.Method = view(head.Method())
	switch {
	// The answer to TRACE would show the credential.
	case strings.EqualFold(request.Method, "TRACE") || strings.EqualFold(request.Method, "CONNECT"):
		return badMethod
	case !isPath || strings.ContainsFunc(target, func(r rune) bool { return r <= ' ' || r == '#' }):
		return badTarget
	case strings.Contains(urlpart.Unescape(target), x.token):
		return tokenInURL
	}
	target, request.Query, _ = strings.Cut(target, "?")
	name, below, hasBelow := strings.Cut(target, "/")
	switch x.server = serverNamed(x.proxy.desk.Policy(), name); {
	case x.server == nil:
		return unknownServer
	case x.server.Kind == bundle.ServerWeb:
		if x.origin, request.Path = parsePage(below); x.origin == nil {
			return badPage
		}
	case hasBelow:
		x.path = append(append(append(x.path[:0], strings.TrimSuffix(x.server.URL.EscapedPath(), "/")...), '/'), below...)
		x.origin, request.Path = x.server.URL, view(x.path)
	default:
		x.origin, request.Path = x.server.URL, cmp.Or(x.server.URL.EscapedPath(), "/")
	}
	request.Scheme, request.Host, request.Port = x.origin.Scheme, x.origin.Hostname(), portOf(x.origin)
	if hasBelow { // which may lead to another Server
		x.server = cmp.Or(x.proxy.desk.ServerOf(request), x.server)
	}
	return nil
}

// serverNamed returns nil also for a Server on stdio, to which the proxy has no route.
func serverNamed(snapshot *compile.Snapshot, name string) *compile.Server {
	if snapshot.Tools != nil {
		if server := snapshot.Tools.Servers.ByName[name]; server != nil && (server.URL != nil || server.Kind == bundle.ServerWeb) {
			return server
		}
	}
	return nil
}

// parsePage splits an absolute URL, or returns nil. The path stays as it was sent.
func parsePage(page string) (origin *url.URL, path string) {
	scheme, rest, _ := strings.Cut(page, "://")
	authority, path, _ := strings.Cut(rest, "/")
	origin, err := url.Parse(scheme + "://" + authority)
	if err != nil || origin.User != nil || urlpart.Host(origin.Hostname()) == "" || portOf(origin) == 0 ||
		strings.ContainsFunc(authority, func(r rune) bool { return r > '~' || r == '%' }) {
		return nil, ""
	}
	if origin.Scheme != "http" && origin.Scheme != "https" {
		return nil, ""
	}
	return origin, "/" + path
}

// portOf returns 0 for a port that is out of range.
func portOf(address *url.URL) uint32 {
	port, err := strconv.ParseUint(upstream.Port(address), 10, 16)
	if err != nil {
		return 0
	}
	return uint32(port)
}

// destination returns where a decision sends the request. It goes by the Server that
// the request was judged as, which alone says how to connect and with what credential.
func (x *exchange) destination(decision *pipeline.Decision) (*upstream.Host, *refusal) {
	if !decision.Allowed {
		return nil, denial(decision)
	}
	server := serverNamed(x.call.Snapshot(), decision.Server)
	if server == nil {
		return nil, unknownServer
	}
	if x.server = server; server.Kind == bundle.ServerWeb {
		return x.proxy.hosts.Page(x.origin), nil
	}
	host, err := x.proxy.hosts.Server(server)
	if err != nil {
		return nil, x.failure(err)
	}
	return host, nil
}
