package pip

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/pip/piptest"
	"github.com/sluice/sluice/server/auth/authtest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const anyID = `request: {keys: {id: {from: args.id, pattern: "^(?s).*$"}}}, `

func TestHTTPAnswers(t *testing.T) {
	const keep = "keep: [state]"
	nested := func(depth int) string {
		return `{"state":` + strings.Repeat("[", depth-1) + "1" + strings.Repeat("]", depth-1) + "}"
	}
	padded := func(size int) string { return "{}" + strings.Repeat(" ", size-2) }
	for _, c := range []struct {
		status               int
		body, response, want string
	}{
		{200, `{"state":"o\u006b","State":"x","other":1.5}`, keep, "found state=ok"},
		{201, `[{"state":7}]`, keep, "found state=7"},
		{200, `{"state":null}`, keep, "found"},
		{200, `{"state":1}`, "", "found"},
		{401, `{}`, keep, "pip_misconfigured:p"},
		{403, `{}`, keep, "pip_misconfigured:p"},
		{404, padded(maxBodyBytes + 1), keep, "no_data"},
		{302, `{}`, keep, "pip_unavailable:p"},
		{429, `{}`, keep, "pip_unavailable:p"},
		{500, `{}`, keep, "pip_unavailable:p"},
		{200, padded(maxBodyBytes), keep, "found"},
		{200, padded(maxBodyBytes + 1), keep, "pip_unavailable:p"},
		{200, ``, keep, "pip_unavailable:p"},
		{200, `{} {}`, keep, "pip_unavailable:p"},
		{200, `{"state":1,"state":2}`, keep, "pip_unavailable:p"},
		{200, `[]`, keep, "no_data"},
		{200, `[{},{}]`, keep, "pip_invalid_output:p"},
		{200, `[1]`, keep, "pip_invalid_output:p"},
		{200, `null`, keep, "pip_invalid_output:p"},
		{200, `{"a.b":[{"state":1}]}`, "record_path: a.b, " + keep, "found state=1"},
		{200, `{"a":[{},{"state":1}]}`, "record_path: /a/1, " + keep, "found state=1"},
		{200, `{}`, "record_path: a", "no_data"},
		{200, `{"n":7}`, `must_match: {n: "{id}"}`, "found"},
		{200, `{"n":{"m":"7"}}`, `must_match: {/n/m: "{id}"}`, "found"},
		{200, `{"n":"07"}`, `must_match: {n: "{id}"}`, "no_data"},
		{200, `{"n":[7]}`, `must_match: {n: "{id}"}`, "no_data"},
		{200, `{}`, `must_match: {n: "{id}"}`, "no_data"},
		{200, `{"state":[1.5]}`, keep, "pip_unavailable:p"},
		{200, `{"state":-9007199254740991}`, keep, "found state=-9007199254740991"},
		{200, `{"state":9007199254740992}`, keep, "pip_invalid_output:p"},
		{200, `{"state":[null]}`, keep, "pip_invalid_output:p"},
		{200, `{"state":{"__entity":{}}}`, keep, "pip_invalid_output:p"},
		{200, `{"state":{"":1}}`, keep, "pip_invalid_output:p"},
		{200, nested(16), keep, "found state"},
		{200, nested(17), keep, "pip_invalid_output:p"},
		{200, `{"id":"i","n":5}`, "keep: {id: id, number: n}", "found id=i number=5 ref:5"},
		{200, `{"id":"i"}`, "keep: [id, number]", "found id=i ref:i"},
		{200, `{"id":"i","number":true}`, "keep: [id, number]", "found id=i number"},
		{200, `{"id":"a\tb"}`, "keep: [id]", "found id=a\tb"},
	} {
		t.Run(fmt.Sprintf("%d %.30s", c.status, c.body), func(t *testing.T) {
			url := piptest.HTTP(t, piptest.Reply(c.status, c.body))
			stage := open(t, closed+anyID+fmt.Sprintf(`type: http, endpoint: {url: "%s/{id}"}, response: {%s}`, url, c.response))
			expect(t, enrich(stage, Subject{}, id("7")), c.want)
		})
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add([]byte(`{"r":[{"id":"a","n":{"m":[1,true,"x",{"k":2}]}}]}`))
	x := extraction{record: []string{"r"}, mustMatch: []match{{[]string{"id"}, 0}}, keep: []claim{{"id", []string{"id"}}, {"n", []string{"n", "m"}}}}
	f.Fuzz(func(t *testing.T, body []byte) {
		a := x.answer(body, []string{"a"})
		if (a.status == Found) != (a.claims["id"].Text() == "a") {
			t.Errorf("%v with the claims %v", a.status, a.claims)
		}
	})
}

// The oracle is net/http's own reading of the request.
func FuzzAKeyStaysOneSegmentAndOneValue(f *testing.F) {
	for _, seed := range []string{"a", "a/b", "../x", "?a=b&c#d", "a b+c", "%2F", "é\r\nHost: x", "{id}", `;\@:`, ".", "..", "...", "", "\xff"} {
		f.Add(seed)
	}
	seen := make(chan *url.URL, 1)
	origin := piptest.HTTP(f, func(w http.ResponseWriter, r *http.Request) {
		seen <- r.URL
		fmt.Fprint(w, "{}")
	})
	stage := open(f, degraded+fmt.Sprintf(`type: http, endpoint: {url: "%s/v1/{id}/x?own=1"},
		request: {keys: {id: {from: args.id, pattern: "^(?s).*$"}}, query: {q: "{id}", "a b": "c&d"}}`, origin))
	f.Fuzz(func(t *testing.T, key string) {
		got := enrich(stage, Subject{}, id(key))
		if key == "" || key == "." || key == ".." || key != strings.ToValidUTF8(key, "") || len(key) > 300 && got.denial != "" {
			expect(t, got, "pip_no_data:p")
			return
		}
		if got.Status != Found {
			t.Fatal(got)
		}
		u := <-seen
		segments := strings.Split(u.EscapedPath(), "/")
		segment, _ := url.PathUnescape(segments[2])
		if query := u.Query(); len(segments) != 4 || segment != key || len(query) != 3 || query.Get("q") != key || !strings.HasPrefix(u.RawQuery, "own=1&a+b=c%26d&q=") {
			t.Errorf("%q became %s", key, u)
		}
	})
}

func TestOnlyAMissingKeyDegrades(t *testing.T) {
	url := piptest.HTTP(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, `{"state":%q,"a":"x-y"}`, r.URL.Path) })
	stage := open(t, degraded+fmt.Sprintf(`type: http, endpoint: {url: "%s/{a}-{b}"}, cache: {ttl: 1m}, response: {keep: [state], must_match: {a: "{a}"}},
		request: {keys: {a: {from: args.a, pattern: "^[xy-]+$"}, b: {from: args.b, pattern: '^\d+|true|[yz-]+$'}}}`, url))
	text := eval.String
	for _, c := range []struct {
		a, b eval.Value
		want string
	}{
		{text("x-y"), eval.Long(12), "found state=/x-y-12"},
		{text("x-y"), eval.Bool(true), "found state=/x-y-true"},
		{text("x-y"), text("z"), "found state=/x-y-z"},
		{text("x"), text("y-z"), "no_data"}, // the same URL, but not the same subject
		{eval.Absent(), text("1"), "no_data degraded"},
		{eval.Absent(), text("1x"), "pip_no_data:p"},
		{text("x\n"), text("1"), "pip_no_data:p"},
		{text(""), text("1"), "pip_no_data:p"},
		{text(strings.Repeat("x", maxTargetBytes-1)), text("1"), "pip_no_data:p"},
		{eval.Record(eval.Fields{}), text("1"), "pip_no_data:p"},
		{eval.Unreadable(""), text("1"), "pip_no_data:p"},
		{eval.Failed(""), text("1"), "pip_no_data:p"},
	} {
		expect(t, enrich(stage, Subject{}, arguments{"a": c.a, "b": c.b}), c.want)
	}
}

// mount lays a file out as Kubernetes does, and returns how to swap its content.
func mount(t *testing.T) (path string, rotate func(content string)) {
	dir := t.TempDir()
	path = filepath.Join(dir, "file")
	must(t, os.Symlink("..data/file", path))
	return path, func(content string) {
		must(t, os.Symlink(filepath.Dir(piptest.File(t, content)), filepath.Join(dir, "..next")))
		must(t, os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
	}
}

func TestMountedCredentialsRotate(t *testing.T) {
	url := piptest.HTTP(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"state":%q}`, r.Header.Get("Authorization"))
	})
	for key, steps := range map[string][][2]string{
		"bearer_token_file": {{"one\n", "found state=Bearer one"}, {"two words", "pip_misconfigured:p"}, {"\uFEFF two \r\nx", "found state=Bearer two"}},
		"basic_auth_file":   {{"u\np\n", "found state=Basic dTpw"}, {"u:p\n", "pip_misconfigured:p"}, {"u\r\nq\r\n", "found state=Basic dTpx"}},
	} {
		credential, rotate := mount(t)
		registration, write := mount(t)
		rotate(steps[0][0])
		write(fmt.Sprintf("providers: [{%s type: http, endpoint: {url: %q, auth: {%s: %q}}, response: {keep: [state]}}]", closed, url, key, credential))
		stage, err := Open(Config{File: registration, Budget: MaxBudget})
		must(t, err)
		for _, step := range steps {
			rotate(step[0])
			expect(t, enrich(stage, Subject{}, nil), step[1])
		}
	}
}

// serverTLS has a certificate for loopback, and checks any that a client shows.
func serverTLS(t *testing.T, ca *authtest.CA, clients tls.ClientAuthType) *tls.Config {
	cert, key := ca.Issue()
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	must(t, err)
	return &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: ca.Roots, ClientAuth: clients}
}

func clientTLS(t *testing.T, trusted, issuer *authtest.CA) string {
	cert, key := issuer.Issue()
	return fmt.Sprintf("tls: {ca_file: %q, client_cert_file: %q, client_key_file: %q}", piptest.File(t, trusted.PEM), piptest.File(t, cert), piptest.File(t, key))
}

func TestHTTPWithAPrivateCA(t *testing.T) {
	ca := authtest.NewCA()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"state":%d}`, len(r.TLS.PeerCertificates))
	}))
	server.TLS, server.Config.ErrorLog = serverTLS(t, ca, tls.VerifyClientCertIfGiven), log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	for settings, want := range map[string]string{
		"": "pip_unavailable:p",
		fmt.Sprintf("tls: {ca_file: %q}", piptest.File(t, ca.PEM)): "found state=0",
		clientTLS(t, ca, ca):               "found state=1",
		clientTLS(t, authtest.NewCA(), ca): "pip_unavailable:p",
	} {
		stage := open(t, closed+fmt.Sprintf("type: http, response: {keep: [state]}, endpoint: {url: %q, %s}", server.URL, settings))
		expect(t, enrich(stage, Subject{}, nil), want)
	}
}

func TestAnIdleConnectionThatWasClosedIsNoFailure(t *testing.T) {
	server := httptest.NewServer(piptest.Reply(200, "{}"))
	defer server.Close()
	stage := open(t, closed+piptest.HTTPEntry(server.URL, "args.id"))
	for i := range 4 {
		expect(t, enrich(stage, Subject{}, id("a")), "found")
		server.CloseClientConnections()
		time.Sleep(time.Duration(i) * ms)
	}
}
