package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/coder/websocket"
	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/proxy/upstream"
)

// The headers of a handshake, which each side makes for itself.
const (
	handshakePrefix = "Sec-Websocket-"
	protocolHeader  = handshakePrefix + "Protocol"
)

var badHandshake = &refusal{fasthttp.StatusBadRequest, "invalid_request", "a WebSocket handshake is a GET of version 13, with a key and no body"}

func (x *exchange) isUpgrade() bool {
	head := &x.ctx.Request.Header
	return x.ctx.IsGet() && head.ConnectionUpgrade() && strings.EqualFold(view(head.Peek(fasthttp.HeaderUpgrade)), "websocket")
}

// tunnel opens a WebSocket to the Server and, if that agrees, accepts the caller's.
func (x *exchange) tunnel(decision *pipeline.Decision) *refusal {
	host, refused := x.destination(decision)
	if refused != nil {
		return refused
	}
	if x.header(handshakePrefix+"Version") != "13" || x.header(handshakePrefix+"Key") == "" || len(x.call.Request.Body) > 0 {
		return badHandshake
	}
	x.prepare(host, decision)
	server, response, err := x.dialWebSocket(host) //nolint:bodyclose // the library closes it
	if err != nil {
		if response == nil || response.StatusCode == http.StatusSwitchingProtocols {
			return x.failure(err)
		}
		x.passRejection(response)
		return nil
	}
	x.streams = true
	x.ctx.HijackSetNoResponse(true)
	x.ctx.Hijack(func(conn net.Conn) {
		x.proxy.tunnels.Add(1)
		defer x.proxy.tunnels.Add(-1)
		defer x.close()
		caller, err := x.acceptWebSocket(conn, server.Subprotocol(), response.Header)
		if err != nil {
			_ = server.CloseNow() // nobody is left to tell of a fault
			return
		}
		x.relayMessages(caller, server)
	})
	return nil
}

func (x *exchange) dialWebSocket(host *upstream.Host) (*websocket.Conn, *http.Response, error) {
	options := websocket.DialOptions{HTTPHeader: http.Header{}, HTTPClient: &http.Client{
		// The host brings its own TLS, so the URL need not ask for it.
		Transport: &http.Transport{
			DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return host.Dial(ctx) },
			DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: upstream.MaxHeaderBytes,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, h := range x.headers {
		if h.Name == protocolHeader {
			options.Subprotocols = append(options.Subprotocols, strings.Fields(strings.ReplaceAll(h.Value, ",", " "))...)
		} else if !strings.HasPrefix(h.Name, handshakePrefix) {
			options.HTTPHeader.Add(h.Name, h.Value)
		}
	}
	ctx, cancel := context.WithTimeout(x.proxy.serving, readTimeout)
	defer cancel()
	return websocket.Dial(ctx, "ws://"+host.Authority+string(x.target), &options)
}

// passRejection passes on the Server's answer to a handshake, of which the library keeps the start.
func (x *exchange) passRejection(response *http.Response) {
	body, _ := io.ReadAll(response.Body) // it is in memory
	x.ctx.SetStatusCode(response.StatusCode)
	for name, values := range passedOn(response.Header) {
		for _, value := range values {
			x.ctx.Response.Header.Add(name, value)
		}
	}
	x.ctx.SetBody(body)
}

func passedOn(header http.Header) http.Header {
	passed := http.Header{}
	for name, values := range header {
		if !endsAtProxy(name, header["Connection"]) && !strings.HasPrefix(name, handshakePrefix) {
			passed[name] = values
		}
	}
	return passed
}

func (x *exchange) acceptWebSocket(conn net.Conn, protocol string, serverHeader http.Header) (*websocket.Conn, error) {
	request := &http.Request{Method: http.MethodGet, ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{}}
	for name, value := range x.ctx.Request.Header.All() {
		request.Header.Add(string(name), string(value))
	}
	w := &handshakeWriter{Conn: hijackedConn{conn, x.ctx.Conn()}, header: passedOn(serverHeader)}
	// The origin was checked with the token.
	return websocket.Accept(w, request, &websocket.AcceptOptions{Subprotocols: []string{protocol}, InsecureSkipVerify: true})
}

// hijackedConn can be closed to interrupt a read, which fasthttp's own cannot.
type hijackedConn struct {
	net.Conn
	socket net.Conn
}

func (c hijackedConn) Close() error { return c.socket.Close() }

// handshakeWriter lends a connection to a library that expects net/http.
type handshakeWriter struct {
	net.Conn
	header http.Header
}

func (w *handshakeWriter) Header() http.Header { return w.header }

func (w *handshakeWriter) WriteHeader(status int) {
	head := bufio.NewWriter(w)
	_, _ = fmt.Fprintf(head, "HTTP/1.1 %d %s\r\n", status, http.StatusText(status))
	_ = w.header.Write(head)
	_, _ = head.WriteString("\r\n")
	_ = head.Flush() // a broken connection shows at the first read
}

func (w *handshakeWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return w.Conn, bufio.NewReadWriter(bufio.NewReader(w), bufio.NewWriter(w)), nil
}
