package proxy_test

import (
	"errors"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
)

func echo(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"two"}})
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	for {
		kind, message, err := conn.Read(r.Context())
		switch {
		case err != nil:
			return
		case string(message) == "bye":
			_ = conn.Close(4001, "done")
		case string(message) == listRequest:
			message = []byte(fullList)
		}
		_ = conn.Write(r.Context(), kind, message)
	}
}

func (s *site) dial(t *testing.T, target string) (*websocket.Conn, int) {
	conn, response, err := websocket.Dial(t.Context(), s.url+target, &websocket.DialOptions{ //nolint:bodyclose // the library closes it
		HTTPHeader: http.Header{"Authorization": {"Bearer " + s.token}}, Subprotocols: []string{"one", "two"},
	})
	if response == nil {
		t.Fatal(err)
	}
	if conn != nil {
		conn.SetReadLimit(-1)
		t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return conn, response.StatusCode
}

func TestWebSocketMessagesAreDecided(t *testing.T) {
	t.Parallel()
	s := startUsualSite(t, "--max-body", "100KiB")
	s.upstream.serve(echo)
	long := strings.Repeat("x", 100<<10)
	for _, c := range []struct {
		target, sent, want string
		closes             websocket.StatusCode
	}{
		{target: "/gpt/v1/responses", sent: `{"type":"response.create","tools":[{"type":"mcp"}]}`, want: `{"type":"response.create"}`},
		{target: "/gpt/v1/responses", sent: `{"input":"rude"}`, want: `{"type":"error","status":403,`},
		{target: "/disk", sent: listRequest, want: shownList},
		{target: "/disk", sent: `{"id":3,"method":"tools/call","params":{"name":"format"}}`, want: `"isError":true`},
		{target: "/api/chat", sent: "my pin-1234", want: "my «pin»"},
		{target: "/api/chat", sent: long, want: long},
		{target: "/api/chat", sent: long + "x", closes: websocket.StatusMessageTooBig},
		{target: "/api/chat", sent: "rude", closes: websocket.StatusPolicyViolation},
		{target: "/api/chat", sent: "bye", closes: 4001},
	} {
		for _, kind := range []websocket.MessageType{websocket.MessageText, websocket.MessageBinary} {
			conn, _ := s.dial(t, c.target)
			must(t, conn.Write(t.Context(), kind, []byte(c.sent)))
			_, got, err := conn.Read(t.Context())
			if closing, _ := errors.AsType[websocket.CloseError](err); closing.Code != c.closes || !strings.Contains(string(got), c.want) {
				t.Errorf("%.80s as %v: got %.80s, %v", c.sent, kind, got, err)
			}
			if arrived := s.upstream.only(t); conn.Subprotocol() != "two" || arrived.header["Authorization"] != nil {
				t.Errorf("the handshake arrived as %+v, and chose %q", arrived, conn.Subprotocol())
			}
			_ = conn.CloseNow()
		}
	}

	open, _ := s.dial(t, "/disk")
	removal := func(want string) {
		must(t, open.Write(t.Context(), websocket.MessageText, []byte(`{"id":4,"method":"tools/call","params":{"name":"remove"}}`)))
		if _, got, err := open.Read(t.Context()); !strings.Contains(string(got), want) {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	removal(`"isError":true`)
	s.approver(t).approveNext(t)
	removal(`"name":"remove"`)

	s.upstream.serve(http.NotFound)
	for target, want := range map[string]int{
		"/api/chat": http.StatusNotFound, "/api/admin": http.StatusForbidden, "/web/" + s.upstream.URL + "/page": http.StatusForbidden,
	} {
		if _, status := s.dial(t, target); status != want {
			t.Errorf("%s: status %d, want %d", target, status, want)
		}
	}
	must(t, s.Process.Signal(syscall.SIGTERM))
	if _, _, err := open.Read(t.Context()); websocket.CloseStatus(err) != websocket.StatusGoingAway {
		t.Errorf("at a stop: %v", err)
	}
}
