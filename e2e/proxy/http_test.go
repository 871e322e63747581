package proxy_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/audit/audittest"
)

func TestWhoMayCall(t *testing.T) {
	t.Parallel()
	s := startUsualSite(t)
	person := s.tokenCommand(t, "person", "--user", "ann", "--role", "admin")
	for _, authorization := range []string{"", "Bearer nonsense", "Basic " + s.token, "Bearer " + person} {
		s.do(t, "GET", "/api/x", "", "Authorization", authorization).expect(t, http.StatusUnauthorized, "authentication_error")
	}
	s.do(t, "GET", "/api/x", "", "Origin", "https://site.example").expect(t, http.StatusForbidden, "foreign_origin")
	s.do(t, "GET", "/nowhere", "").expect(t, http.StatusNotFound, "unknown_server")
	s.do(t, "TRACE", "/api/x", "").expect(t, http.StatusMethodNotAllowed)
	s.do(t, "GET", "/api/x?key="+s.token, "").expect(t, http.StatusBadRequest, "must not leave")
	s.upstream.none(t)

	s.do(t, "GET", "/api/x", "", "Authorization", "Bearer placeholder", "X-Api-Key", s.token, "Origin", "http://localhost:6274").expect(t, http.StatusOK)
	s.tokenCommand(t, "revoke", s.token)
	s.do(t, "GET", "/api/x", "").expect(t, http.StatusUnauthorized)

	s.token = s.runToken(t, "--version", "3", "--run", "nightly", "--act", "user:ann")
	s.do(t, "GET", "/api/x", "").expect(t, http.StatusOK)
	if records := audittest.ReadDir(t, s.AuditDir); !strings.Contains(fmt.Sprint(records), "nightly") {
		t.Errorf("no record names the run: %v", records)
	}
	s.tokenCommand(t, "revoke", "--run", "nightly")
	s.do(t, "GET", "/api/x", "").expect(t, http.StatusUnauthorized)
}

func TestWhatIsSentIsWhatWasJudged(t *testing.T) {
	t.Parallel()
	s := startUsualSite(t, "--max-body", "1MiB")
	for asked, want := range map[string]string{
		"/api":                                 "/api/",
		"/api/a%2Fb//c/./d/../%65;v=1?q=a+%20": "/api/a%2Fb/c/e?q=a+%20",
		"/web/" + s.upstream.URL + "/api/x?y":  "/api/x?y",
	} {
		s.do(t, "GET", asked, "", "X-Api-Key", s.token, "X-Copy", "a "+s.token, "Cookie", "a=b", "X-Kept", "1",
			"Connection", "X-Hop", "X-Hop", "1", "X-HTTP-Method-Override", "DELETE").expect(t, http.StatusOK)
		got := s.upstream.only(t)
		if got.header.Del("User-Agent"); got.target != want || fmt.Sprint(got.header) != "map[Cookie:[a=b] X-Kept:[1]]" {
			t.Errorf("%s arrived as %s with %v", asked, got.target, got.header)
		}
	}
	for _, asked := range []string{"/api/x/%2e%2e/admin", "/gpt/../api/admin", "/web/" + s.upstream.URL + "/api/admin"} {
		s.do(t, "GET", asked, "").expect(t, http.StatusForbidden, `"code":"policy_denied"`, "permission_error")
	}
	s.upstream.none(t)

	for _, size := range []int{0, 9000, 32 << 10, 32<<10 + 1, 1 << 20, 1<<20 + 1} {
		body := strings.Repeat("x", size)
		s.upstream.serve(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(size))
			answer("text/plain", body)(w, r)
		})
		for _, sent := range []io.Reader{strings.NewReader(body), io.MultiReader(strings.NewReader(body))} { // the second goes in chunks
			if got := <-s.begin(t.Context(), "PUT", "/api/x", sent); size > 1<<20 {
				// The refusal may be lost to a client that is still sending.
				if s.upstream.none(t); got.err == nil {
					got.expect(t, http.StatusRequestEntityTooLarge, "body_too_large")
				}
			} else if got.expect(t, http.StatusOK); got.body != body || s.upstream.only(t).body != body {
				t.Errorf("a body of %d bytes was changed", size)
			}
		}
	}
	if got := s.do(t, "HEAD", "/api/x", ""); got.header.Get("Content-Length") != fmt.Sprint(1<<20+1) {
		t.Errorf("HEAD gave %+v", got)
	}
	s.upstream.take()

	s.do(t, "POST", "/gpt/v1/responses", compress("zstd", `{"tools":[{"type":"web_search"}],"input":"pin-1234"}`), "Content-Encoding", "zstd").expect(t, http.StatusOK)
	if got := s.upstream.only(t); got.body != `{"input":"«pin»"}` || got.header["Content-Encoding"] != nil {
		t.Errorf("the edited request arrived as %+v", got)
	}
}

func TestRedirectsLeadBackToTheProxy(t *testing.T) {
	t.Parallel()
	s := startUsualSite(t)
	withoutWeb := startSite(t, s.upstream, strings.Replace(usualBundle, "{kind: web}", "{kind: mcp}", 1))
	for _, c := range []struct {
		site           *site
		location, want string
	}{
		{s, "next?page=2#top", "/api/dir/next?page=2#top"},
		{s, "/api/admin", "/api/admin"},
		{s, s.upstream.URL + "/mcp/", "/disk/"},
		{s, "/mcp", "/disk"},
		{s, "/other", "/web/" + s.upstream.URL + "/other"},
		{s, "//pages.example/a?b", "/web/http://pages.example/a?b"},
		{withoutWeb, "https://pages.example/a", "/-/https://pages.example/a"},
		{s, "http://[bad", ""},
	} {
		s.upstream.serve(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", c.location)
			w.WriteHeader(http.StatusMultipleChoices) // which Go's client hands over without reading the header
		})
		if got := c.site.do(t, "GET", "/api/dir/x", "").header.Get("Location"); got != c.want {
			t.Errorf("%s came back as %q, want %q", c.location, got, c.want)
		}
		s.upstream.only(t)
	}
	withoutWeb.do(t, "GET", "/-/https://pages.example/a", "").expect(t, http.StatusNotFound)
}

func TestPagesOnLoopbackNeedAllowing(t *testing.T) {
	t.Parallel()
	s := startUsualSite(t)
	// The connection that this leaves open must not serve a page.
	s.do(t, "GET", "/api/x", "").expect(t, http.StatusOK)
	s.upstream.take()
	for _, host := range []string{"127.0.0.1", "localhost", "[::ffff:127.0.0.1]"} {
		page := strings.Replace(s.upstream.URL, "127.0.0.1", host, 1) + "/page"
		s.do(t, "GET", "/web/"+page, "").expect(t, http.StatusForbidden, "private_address")
	}
	s.do(t, "GET", "/api/../page", "").expect(t, http.StatusForbidden, "private_address")
	for _, page := range []string{"", "/page", "/file:///page", "/" + strings.Replace(s.upstream.URL, "//", "//ann@", 1)} {
		s.do(t, "GET", "/web"+page, "").expect(t, http.StatusBadRequest)
	}
	s.upstream.none(t)

	allowing := startSite(t, s.upstream, usualBundle, "--web-allow", "127.0.0.1/32")
	allowing.do(t, "GET", "/web/"+s.upstream.URL+"?q", "").expect(t, http.StatusOK)
	if got := s.upstream.only(t); got.target != "/?q" {
		t.Errorf("the page arrived as %s", got.target)
	}
}

func TestStreams(t *testing.T) {
	t.Parallel()
	s := startUsualSite(t)
	left := make(chan struct{}, 1)
	s.upstream.serve(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", events)
		flush(w, "data: first\n\n")
		<-r.Context().Done()
		left <- struct{}{}
	})
	open := func(method, target, body string) io.ReadCloser {
		response, err := s.open(t.Context(), method, target, strings.NewReader(body))
		must(t, err)
		if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "data: first\n" {
			t.Fatalf("the stream starts with %q, %v", line, err)
		}
		return response.Body
	}
	open("POST", "/gpt/v1/responses", `{}`).Close()
	<-left

	endless := open("GET", "/disk", "")
	defer endless.Close()
	if status := s.Stop(syscall.SIGTERM); status != 0 {
		t.Errorf("exit status %d", status)
	}
	if _, err := io.ReadAll(endless); err != nil {
		t.Errorf("the stream was cut off and not ended: %v", err)
	}
}

func TestUpstreamFaults(t *testing.T) {
	t.Parallel()
	s := startUsualSite(t)
	s.do(t, "POST", "/api/x", "1").expect(t, http.StatusOK)
	s.upstream.CloseClientConnections()
	time.Sleep(50 * time.Millisecond) // a connection that was used a moment ago is not looked at
	s.do(t, "POST", "/api/x", "2").expect(t, http.StatusOK)
	s.upstream.take()

	s.upstream.serve(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	s.do(t, "POST", "/disk", `{"id":"a","method":"tools/call","params":{"name":"read"}}`).expect(t, http.StatusBadGateway, `"id":"a","error"`)
	s.upstream.only(t) // it may have run, so it is not sent again

	s.upstream.serve(func(w http.ResponseWriter, _ *http.Request) {
		flush(w, "part")
		panic(http.ErrAbortHandler)
	})
	if got := s.do(t, "GET", "/api/x", ""); got.err == nil {
		t.Errorf("a response that was cut short looks whole: %+v", got)
	}
}

func TestProxyUsage(t *testing.T) {
	t.Parallel()
	serve := []string{"serve", "--bundle-path", e2e.Path("examples", "starter"), "--unsigned", "--audit-log-dir", t.TempDir(), "--proxy-addr", "127.0.0.1:0"}
	for want, args := range map[string][]string{
		"--state-dir":     serve,
		"--memory-budget": slices.Concat(serve, []string{"--max-body", "65MiB"}),
		"give both":       slices.Concat(serve, []string{"--proxy-tls-key-file", "key.pem"}),
		"--version":       {"token", "run", "--state-dir", t.TempDir(), "--namespace", "lab", "--agent", "builder"},
	} {
		if result := e2e.Run(t, args...); result.Status != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%v: %+v, want %s", args, result, want)
		}
	}
}
