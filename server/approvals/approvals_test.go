package approvals

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/internal/approval"
	"github.com/sluice/sluice/server/token"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start returns a store, and clients of its API whose token is ROLE@NAMESPACE.
func start(t *testing.T, config approval.Config) (*approval.Store, func(token string) *Client) {
	store := must(approval.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "approvals.db"), config))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() {
		listener.Close()
		store.Close()
	})
	go func() {
		_ = fasthttp.Serve(listener, func(ctx *fasthttp.RequestCtx) {
			role, namespace, _ := strings.Cut(strings.TrimPrefix(string(ctx.Request.Header.Peek("Authorization")), "Bearer "), "@")
			Serve(ctx, func(context.Context) (*approval.Store, error) { return store, nil }, token.Person{User: "ann", Role: role, Namespace: namespace})
		})
	}()
	return store, func(token string) *Client { return must(NewClient("http://"+listener.Addr().String()+"/", token)) }
}

func submit(t *testing.T, store *approval.Store, tool, payload string) string {
	return must(store.Submit(t.Context(), &approval.Request{
		RunID: "run", Namespace: "shop", Tool: tool, URL: "https://ci.example/x?key=secret", Payload: []byte(payload),
		Needs: []approval.Need{{Rule: "deploys", Wait: time.Hour}},
	})).Approvals[0].ID
}

func wantError(t *testing.T, want string) func(View, error) {
	return func(_ View, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDeciding(t *testing.T) {
	store, as := start(t, approval.Config{})
	first, second := submit(t, store, "deploy", `{"n":1}`), submit(t, store, "deploy", `{"n":2}`)
	var listing bytes.Buffer
	if err := PrintJSON(&listing, must(as("admin@bank").List())); err != nil || listing.String() != "[]\n" {
		t.Errorf("another workspace sees %s: %v", &listing, err)
	}
	wantError(t, "no such approval")(as("admin@bank").Get(first))
	wantError(t, "no such approval")(as("admin@bank").Approve(first))
	wantError(t, "no such approval")(as("admin").Approve("1"))
	wantError(t, "role:editor")(as("viewer@shop").Approve(first))
	wantError(t, "not an approval's id")(as("admin").Reject(first + "/approve?"))
	wantError(t, "use POST")(as("admin").call[View]("GET", "/"+first+"/approve"))
	if got := must(as("editor@shop").Approve(first)); got.State != approval.Approved || got.DecidedBy != "ann" {
		t.Errorf("got %+v", got)
	}
	wantError(t, "it is approved")(as("admin").Reject(first))
	if got := must(as("viewer").List()); len(got) != 1 || got[0].ID != second {
		t.Errorf("listed %+v", got)
	}
	if got := must(as("admin").Reject(second)); got.State != approval.Rejected {
		t.Errorf("got %+v", got)
	}
}

func TestListFollowsPages(t *testing.T) {
	const count = 201
	store, as := start(t, approval.Config{MaxOpen: count})
	for i := range count {
		submit(t, store, "", strconv.Itoa(i))
	}
	if views := must(as("viewer").List()); len(views) != count || views[count-1].Body != "200" {
		t.Errorf("listed %d", len(views))
	}
}

func TestPayloadIsShownWholeOrNotAtAll(t *testing.T) {
	store, as := start(t, approval.Config{})
	long := strings.Repeat("x", 20_000)
	for _, test := range []struct{ tool, payload, want string }{
		{"pay", `{"sum":12345678901234567890.10,"z":1,"a":2}`, `arguments  {"sum":12345678901234567890.10,"z":1,"a":2}`},
		{"pay", `{"to":"\ud800"}`, `body       "{\"to\":\"\\ud800\"}"`},
		{"", "a\nb", `body       "a\nb"`},
		{"", "\xff\x00", `body       "\xff\x00"`},
		{"", long, `body       "` + long + `"`},
	} {
		view := must(as("viewer").Get(submit(t, store, test.tool, test.payload)))
		if text := view.text(); !strings.HasSuffix(text, test.want+"\n") {
			t.Errorf("got\n%.600s\nwant %.100s", text, test.want)
		}
	}
	if text := must(as("viewer").List())[4].text(); !strings.Contains(text, "not shown  20000 bytes") {
		t.Errorf("got\n%.600s", text)
	}
}

func TestOutputCannotDriveATerminal(t *testing.T) {
	const hostile = "\x1b[2J\r\nid  x\u009b\u202e\x7f\U000e0041\ufe0fé"
	store, as := start(t, approval.Config{})
	submit(t, store, hostile, string(must(json.Marshal(map[string]string{"k": hostile}))))
	views := must(as("viewer").List())
	var text, data bytes.Buffer
	if Print(&text, views...) != nil || PrintJSON(&data, views) != nil {
		t.Fatal("could not print")
	}
	for _, r := range text.String() + data.String() {
		if r != '\n' && r != 'é' && (r > unicode.MaxASCII || unicode.IsControl(r)) {
			t.Errorf("printed %U", r)
		}
	}
	if strings.Contains(text.String(), "\nid") {
		t.Errorf("a line was forged:\n%s", &text)
	}
	var decoded []struct {
		Tool      string
		Arguments struct{ K string }
	}
	if err := json.Unmarshal(data.Bytes(), &decoded); err != nil || decoded[0].Tool != hostile || decoded[0].Arguments.K != hostile {
		t.Errorf("%s reads as %q: %v", &data, decoded, err)
	}
}

func TestWebhookRetriesAndKeepsSecrets(t *testing.T) {
	var attempts atomic.Int32
	received := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if attempts.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		received <- string(must(io.ReadAll(r.Body)))
	}))
	defer receiver.Close()
	hook := must(NewWebhook(receiver.URL))
	store, _ := start(t, approval.Config{Opened: hook.Announce})
	id := submit(t, store, "deploy", `{"password":"secret"}`)
	submit(t, store, "deploy", `{"password":"secret"}`)
	if len(hook.backlog) != 1 {
		t.Errorf("%d announcements of one approval", len(hook.backlog))
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go hook.Run(ctx)
	if body := <-received; !strings.Contains(body, id) || strings.Contains(body, "secret") {
		t.Errorf("received %s", body)
	}
}

func TestWebhookBacklogIsBounded(t *testing.T) {
	hook := must(NewWebhook("https://hooks.example/x"))
	for range webhookBacklog + 1 {
		hook.Announce(approval.Approval{})
	}
	if len(hook.backlog) != webhookBacklog {
		t.Errorf("the backlog holds %d", len(hook.backlog))
	}
}

func TestURLsAreChecked(t *testing.T) {
	for _, url := range []string{"", "127.0.0.1:9090", "ftp://host", "http://"} {
		_, clientErr := NewClient(url, "token")
		if _, hookErr := NewWebhook(url); clientErr == nil || hookErr == nil {
			t.Errorf("%q was accepted", url)
		}
	}
}
