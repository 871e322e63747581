package proxy

import (
	"net/url"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/internal/urlpart"
	"github.com/sluice/sluice/pipeline"
)

// noServer is no Server's name, so a path below it gets 404.
const noServer = "-"

// keepLocationInside points a redirect at the proxy. A client that followed it
// elsewhere would go unjudged, and some would take the run's token along.
func (x *exchange) keepLocationInside(head *fasthttp.ResponseHeader) {
	location := head.Peek(fasthttp.HeaderLocation)
	if len(location) == 0 {
		return
	}
	target, err := url.Parse(x.origin.Scheme + "://" + x.origin.Host + string(x.target))
	if err == nil {
		target, err = target.Parse(string(location))
	}
	if head.Del(fasthttp.HeaderLocation); err == nil {
		head.Set(fasthttp.HeaderLocation, x.pathTo(target))
	}
}

// pathTo is the inverse of route.
func (x *exchange) pathTo(target *url.URL) string {
	path := urlpart.Path(target.EscapedPath())
	server := x.proxy.desk.ServerOf(&pipeline.Request{Scheme: target.Scheme, Host: target.Hostname(), Port: portOf(target), Path: path})
	switch {
	case server == nil:
		return "/" + noServer + "/" + target.String()
	case server.URL == nil:
		return "/" + server.Name + "/" + target.String()
	}
	rest := url.URL{RawQuery: target.RawQuery, Fragment: target.Fragment, RawFragment: target.RawFragment}
	return "/" + server.Name + server.Below(path) + rest.String()
}
