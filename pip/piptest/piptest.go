// Package piptest runs providers for tests, each on a real listener that ends with the test.
package piptest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/sluice/sluice/internal/wire/pipv1"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Dir returns a private directory whose path is short enough for a socket's.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "pip") //nolint:usetesting // TempDir's path can pass a socket's limit of 104 bytes.
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// File writes a private file in a directory of its own, and returns its path.
func File(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Registration writes a registration file. Each entry is the inside of a YAML flow mapping.
func Registration(t testing.TB, entries ...string) string {
	t.Helper()
	return File(t, "providers:\n  - {"+strings.Join(entries, "}\n  - {")+"}\n")
}

// HTTPEntry is the part of an entry for an http provider that is asked for
// url/{id}, where id is any value of that origin, and whose claim is state.
func HTTPEntry(url, from string) string {
	return fmt.Sprintf(`type: http, endpoint: {url: "%s/{id}"}, request: {keys: {id: {from: %q, pattern: "^(?s).*$"}}}, response: {keep: [state]}`, url, from)
}

// GRPCEntry is the part of an entry for a grpc provider.
func GRPCEntry(url string) string { return fmt.Sprintf(`type: grpc, endpoint: {url: %q}`, url) }

// HTTP serves a handler, and returns its URL.
func HTTP(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// Reply is a handler that always gives the same answer.
func Reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// Hang is a handler that waits for its client to give up.
func Hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// Loopback listens on a free port.
func Loopback(t testing.TB) net.Listener { return listen(t, "tcp", "127.0.0.1:0") }

// Socket listens on a Unix socket of mode 0600.
func Socket(t testing.TB, path string) net.Listener {
	t.Helper()
	listener := listen(t, "unix", path)
	check(t, os.Chmod(path, 0o600))
	return listener
}

func listen(t testing.TB, network, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen(network, address)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// Raw hands each connection to serve and then closes it. It returns an http URL.
func Raw(t testing.TB, serve func(*net.TCPConn)) string {
	listener := Loopback(t)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn.(*net.TCPConn))
			}()
		}
	}()
	return "http://" + listener.Addr().String()
}

// Handler is a grpc provider's one method.
type Handler func(context.Context, *pipv1.GetAttributesRequest) (*pipv1.GetAttributesResponse, error)

type service struct {
	pipv1.UnimplementedPolicyInformationServiceServer
	handler Handler
}

func (s service) GetAttributes(ctx context.Context, request *pipv1.GetAttributesRequest) (*pipv1.GetAttributesResponse, error) {
	return s.handler(ctx, request)
}

// ServeGRPC serves a handler on a listener.
func ServeGRPC(t testing.TB, listener net.Listener, handler Handler, options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(options...)
	pipv1.RegisterPolicyInformationServiceServer(server, service{handler: handler})
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	t.Cleanup(server.Stop)
	return server
}

// GRPC serves a handler on loopback, and returns its URL.
func GRPC(t testing.TB, handler Handler) string {
	listener := Loopback(t)
	ServeGRPC(t, listener, handler)
	return "http://" + listener.Addr().String()
}

// Answer is a handler that always gives the response written in JSON.
func Answer(t testing.TB, response string) Handler {
	t.Helper()
	message := new(pipv1.GetAttributesResponse)
	check(t, protojson.Unmarshal([]byte(response), message))
	return func(context.Context, *pipv1.GetAttributesRequest) (*pipv1.GetAttributesResponse, error) {
		return message, nil
	}
}

// Fail is a handler that always returns that error.
func Fail(err error) Handler {
	return func(context.Context, *pipv1.GetAttributesRequest) (*pipv1.GetAttributesResponse, error) {
		return nil, err
	}
}
