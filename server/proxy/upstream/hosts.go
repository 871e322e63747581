// Package upstream is the proxy's way out: connections to Servers and to pages, the
// operator's credentials for the first, and the guard on the addresses of the second.
package upstream

import (
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/puzpuzpuz/xsync/v4"
	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/urlpart"
)

const (
	dialTimeout = 10 * time.Second
	idleTimeout = 30 * time.Second
)

// ErrRebound refuses a Server that the bundle puts elsewhere than its settings do.
var ErrRebound = errors.New("the Server's url is not the one that its credentials are for")

// Hosts keeps the connections to every upstream.
type Hosts struct {
	settings Settings
	guard    guard
	servers  *xsync.Map[*compile.Server, *Host]
	// pages have connections of their own, so that none is used that the guard has not seen.
	pages *xsync.Map[string, *Host]
}

// NewHosts returns hosts with the operator's settings, whose pages may also be in the allowed networks.
func NewHosts(settings Settings, allowed []netip.Prefix) *Hosts {
	return &Hosts{settings, allowed, xsync.NewMap[*compile.Server, *Host](), xsync.NewMap[string, *Host]()}
}

// Host is one place to connect to.
type Host struct {
	// Authority is the value of the Host header.
	Authority string
	// Credential is nil if there is none.
	Credential *Credential

	dialer net.Dialer
	// tls is nil for plain HTTP.
	tls  *tls.Config
	pool fasthttp.HostClient
}

// Server returns the host of a Server that has a URL.
func (hs *Hosts) Server(server *compile.Server) (*Host, error) {
	if host, ok := hs.servers.Load(server); ok {
		return host, nil
	}
	host := newHost(server.URL)
	if setting := hs.settings[server.Name]; setting != nil {
		if setting.url != canonical(server.URL) {
			return nil, ErrRebound
		}
		if host.Credential = setting.credential; host.tls != nil {
			host.tls.RootCAs = setting.authorities
		}
	}
	host, _ = hs.servers.LoadOrStore(server, host)
	return host, nil
}

// Page returns the host of a page on the web.
func (hs *Hosts) Page(origin *url.URL) *Host {
	host, _ := hs.pages.LoadOrCompute(origin.Scheme+"://"+dialAddress(origin), func() (*Host, bool) {
		host := newHost(origin)
		host.dialer.Control = hs.guard.control
		return host, false
	})
	return host
}

func newHost(address *url.URL) *Host {
	h := &Host{Authority: strings.Clone(strings.ToLower(address.Host))}
	if address.Scheme != "http" {
		h.tls = &tls.Config{ServerName: strings.Clone(urlpart.Host(address.Hostname()))}
	}
	// Each run's limit on requests in flight bounds the connections.
	h.pool = fasthttp.HostClient{Addr: dialAddress(address), Dial: h.dialLink, MaxConns: math.MaxInt32, MaxIdleConnDuration: idleTimeout}
	return h
}

func dialAddress(address *url.URL) string {
	return net.JoinHostPort(urlpart.Host(address.Hostname()), Port(address))
}

// Dial returns a new connection, after any TLS handshake.
func (h *Host) Dial(ctx context.Context) (net.Conn, error) {
	return h.dial(ctx, func(conn net.Conn) net.Conn { return conn })
}

// dial puts wrap between the socket and TLS.
func (h *Host) dial(ctx context.Context, wrap func(net.Conn) net.Conn) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, err := h.dialer.DialContext(ctx, "tcp", h.pool.Addr)
	if err != nil {
		return nil, err
	}
	if h.tls == nil {
		return wrap(socket), nil
	}
	secured := tls.Client(wrap(socket), h.tls)
	if err := secured.HandshakeContext(ctx); err != nil {
		socket.Close()
		return nil, err
	}
	return secured, nil
}

// Tidy reads credential files again, and forgets the hosts that have no connection.
// Call it every second or so, from one goroutine.
func (hs *Hosts) Tidy() {
	hs.settings.reload()
	forgetUnused(hs.servers)
	forgetUnused(hs.pages)
}

func forgetUnused[K comparable](hosts *xsync.Map[K, *Host]) {
	for key, host := range hosts.Range {
		if host.pool.ConnsCount() == 0 {
			hosts.Delete(key)
		}
	}
}
