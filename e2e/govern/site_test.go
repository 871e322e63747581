package govern

import (
	"crypto/ed25519"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/govern/signing"
	"github.com/sluice/sluice/internal/audit/audittest"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sluice runs a command that must succeed.
func sluice(t testing.TB, args ...string) string {
	t.Helper()
	result := e2e.Run(t, args...)
	if result.Status != 0 {
		t.Fatalf("sluice %s: %+v", args, result)
	}
	return strings.TrimSpace(result.Stdout)
}

func fails(t testing.TB, status int, want string, args ...string) {
	t.Helper()
	if result := e2e.Run(t, args...); result.Status != status || !strings.Contains(result.Stderr, want) {
		t.Errorf("sluice %s: %+v\nwant status %d and %q", args, result, status, want)
	}
}

const memberText = `kind: PolicyRule
metadata: {name: NAME}
spec:
  language: cedar
  role: control
  definition: '@apf_effect("NAME") permit (principal, action, resource);'
---
kind: PolicyEffect
metadata: {name: NAME}
spec: {headers: [{name: x-openshell-middleware-NAME, action: set, value: "STAMP"}]}
`

// policy has two members, each of which writes the stamp on every request.
func policy(stamp uint64) map[string][]byte {
	files := map[string][]byte{}
	for _, name := range []string{"a", "b"} {
		files[name+".yaml"] = []byte(strings.NewReplacer("NAME", name, "STAMP", fmt.Sprint(stamp)).Replace(memberText))
	}
	return files
}

// stampOf returns the stamp that both members wrote.
func stampOf(result *pb.HttpRequestResult) (uint64, error) {
	edits := result.GetHeaderMutations()
	if len(edits) != 2 || edits[0].GetWrite().GetValue() != edits[1].GetWrite().GetValue() {
		return 0, fmt.Errorf("not the answer of one revision: %v", result)
	}
	return strconv.ParseUint(edits[0].GetWrite().GetValue(), 10, 64)
}

// site is the directories of one server, and the key that it trusts.
type site struct {
	*testing.T
	bundle, trust, state string
	signer               bundle.Signer
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, bundle: t.TempDir(), trust: t.TempDir(), state: filepath.Join(t.TempDir(), "state")}
	s.signer = s.trustNewKey("release")
	return s
}

func (s *site) trustNewKey(id string) bundle.Signer {
	seed, _, err := signing.GenerateKey(s.trust, id, false)
	must(s, err)
	signer, err := signing.LoadSigner(seed)
	must(s, err)
	return signer
}

func foreignKey(id string) bundle.Signer {
	return bundle.Signer{KeyID: id, Key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
}

func terms(revision uint64) bundle.Terms {
	return bundle.Terms{ID: "acme/test", Revision: revision, NotBefore: today.Add(-time.Hour), ExpiresAt: today.AddDate(0, 1, 0)}
}

var today = time.Now()

// signed adds a manifest to files, whether or not they compile.
func signed(signer bundle.Signer, terms bundle.Terms, files map[string][]byte) map[string][]byte {
	files[bundle.ManifestName] = signer.Sign(terms.Payload(files))
	return files
}

func (s *site) revision(n uint64) map[string][]byte { return signed(s.signer, terms(n), policy(n)) }

func (s *site) write(dir string, files map[string][]byte) {
	must(s, os.MkdirAll(dir, 0o700))
	for name, data := range files {
		must(s, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
}

// publish updates the bundle in one step, as Kubernetes updates a ConfigMap.
func (s *site) publish(files map[string][]byte) {
	version, err := os.MkdirTemp(s.bundle, "..version")
	must(s, err)
	s.write(version, files)
	must(s, os.Symlink(filepath.Base(version), filepath.Join(s.bundle, "..next")))
	must(s, os.Rename(filepath.Join(s.bundle, "..next"), filepath.Join(s.bundle, "..data")))
	for name := range files {
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(s.bundle, name)); !os.IsExist(err) {
			must(s, err)
		}
	}
}

func (s *site) flags() []string {
	return []string{"--bundle-path", s.bundle, "--trust-root-dir", s.trust, "--state-dir", s.state}
}

// node is a running server, and an admin's token for it.
type node struct {
	*e2e.Server
	t      *testing.T
	token  string
	decide func() *pb.HttpRequestResult
}

func (s *site) serve(flags ...string) *node {
	server := e2e.Serve(s, slices.Concat(flags, e2e.InsecureMiddleware)...)
	conn := server.Dial(s, "middleware")
	return &node{
		Server: server, t: s.T,
		token:  sluice(s, "token", "person", "--state-dir", s.state, "--user", "ann", "--role", "admin"),
		decide: func() *pb.HttpRequestResult { return e2e.Evaluate(s, conn, cases.Request{}) },
	}
}

// refusesToStart checks that a start exits with 2, and audits why.
func (s *site) refusesToStart(code string, flags ...string) {
	s.Helper()
	auditDir := s.TempDir()
	fails(s, 2, code, slices.Concat([]string{"serve", "--audit-log-dir", auditDir, "--http-addr", "127.0.0.1:0"}, flags)...)
	if len(withCode(audittest.ReadDir(s, auditDir), "policy.bundle_rejected."+code)) == 0 {
		s.Errorf("no record of %s", code)
	}
}

func (n *node) serves(want uint64) {
	n.t.Helper()
	if got, err := stampOf(n.decide()); err != nil || got != want {
		n.t.Fatalf("serving %d (%v), want %d\n%s", got, err, want, n.Log())
	}
}

func (n *node) awaits(want uint64) {
	n.t.Helper()
	e2e.Eventually(n.t, fmt.Sprint("revision ", want), func() bool {
		got, _ := stampOf(n.decide())
		return got == want
	})
}

func (n *node) denies(whyNotReady string) {
	n.t.Helper()
	e2e.Eventually(n.t, "a denial", func() bool { return n.decide().GetReasonCode() == "bundle_expired" })
	if status, body := n.Get(n.t, "/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(body, whyNotReady) {
		n.t.Errorf("/readyz: %d %s", status, body)
	}
	n.reports("sluice_bundle_usable 0")
}

func (n *node) reports(metrics ...string) {
	n.t.Helper()
	_, page := n.Get(n.t, "/metrics")
	for _, metric := range metrics {
		if !strings.Contains(page, "\n"+metric+"\n") {
			n.t.Errorf("the metrics lack %q", metric)
		}
	}
}

type answer struct {
	HTTP    int    `json:"-"`
	Status  string `json:"status"`
	Changed bool   `json:"changed"`
	Version uint64 `json:"version"`
	Code    string `json:"code"`
}

func (n *node) refreshAs(token string) answer {
	request, err := http.NewRequest(http.MethodPost, "http://"+n.Addr("http")+"/v1/refresh", nil)
	must(n.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	must(n.t, err)
	defer response.Body.Close()
	a := answer{HTTP: response.StatusCode}
	must(n.t, json.UnmarshalRead(response.Body, &a))
	return a
}

func (n *node) refresh() answer { return n.refreshAs(n.token) }

// rejects checks that two refreshes refuse the offer, add one record, and leave a revision serving.
func (n *node) rejects(code string, serving uint64, offer func()) {
	n.t.Helper()
	before := len(n.records("policy.bundle_rejected." + code))
	offer()
	for range 2 {
		if got := n.refresh(); got.HTTP < 400 || got.Code != code || got.Changed || got.Version != serving {
			n.t.Errorf("refresh: %+v, want %s", got, code)
		}
	}
	n.serves(serving)
	if added := len(n.records("policy.bundle_rejected."+code)) - before; added != 1 {
		n.t.Errorf("%d new records of %s", added, code)
	}
}

func (n *node) records(code string) []audittest.Record {
	return withCode(audittest.ReadDir(n.t, n.AuditDir), code)
}

func withCode(records []audittest.Record, code string) []audittest.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r audittest.Record) bool { return r.Get("reason_code") != code })
}
