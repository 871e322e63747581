package auth

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/server/auth/authtest"
)

// publisher is a gateway's HTTP side. Like OpenShell's, it demands a client certificate.
type publisher struct {
	document atomic.Pointer[string]
	fetches  atomic.Int32
}

func (p *publisher) publish(gateways ...*authtest.Gateway) {
	p.document.Store(new(authtest.JWKS(gateways...)))
}

func (p *publisher) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch p.fetches.Add(1); r.URL.Path {
	case "/.well-known/jwks.json":
		fmt.Fprint(w, *p.document.Load())
	default:
		http.Redirect(w, r, "/.well-known/jwks.json", http.StatusFound)
	}
}

// published returns a site whose gateway_url ends in path, and whose gateway has
// its certificate from that authority, or from the trusted one if it is nil.
func published(t *testing.T, path string, ca *authtest.CA) (*site, *publisher) {
	s, p := deploy(t, ""), new(publisher)
	if ca == nil {
		ca = s.CA
	}
	cert, key := ca.Issue()
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	noError(t, err)
	server := httptest.NewUnstartedServer(p)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: s.Roots, ClientAuth: tls.RequireAndVerifyClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	write(t, s.TrustFile, read(t, s.TrustFile)+fmt.Sprintf(
		"gateway_url = %q\ngateway_ca_file = 'ca.pem'\ngateway_client_cert_file = 'cert.pem'\ngateway_client_key_file = %q", server.URL+path, s.KeyFile))
	noError(t, s.open(t))
	p.publish(s.Gateway)
	return s, p
}

func TestRotationWithdrawsARememberedToken(t *testing.T) {
	s, p := published(t, "/", nil)
	old, next := s.GatewayToken().Sign(), authtest.NewGateway()
	caller, _ := s.present(old)
	s.guard.keyring.refresh(t.Context())
	if again, _ := s.present(old); again != caller || caller == nil {
		t.Fatal("a refresh that changed nothing forgot the token")
	}
	p.publish(next)
	if !s.accepts(next.GatewayToken().Sign()) {
		t.Error("the first call with the new key is refused")
	}
	if s.accepts(old) {
		t.Error("the old key still holds")
	}
}

func TestTheGatewaysWordStands(t *testing.T) {
	s, p := published(t, "", nil)
	running, next := authtest.NewGateway(), authtest.NewGateway()
	trusts := func(when string, want [3]bool) {
		t.Helper()
		var got [3]bool
		for i, gateway := range []*authtest.Gateway{s.Gateway, running, next} {
			got[i] = s.accepts(gateway.GatewayToken().Sign())
		}
		if got != want {
			t.Errorf("%s: the file's key, the running one and the next hold: %v", when, got)
		}
	}
	edit := func(line string) {
		trust, err := parseTrust(s.TrustFile, []byte(line+"\n"+read(t, s.TrustFile)))
		noError(t, err)
		s.guard.keyring.setTrust(trust)
	}
	p.publish(running)
	s.guard.keyring.refresh(t.Context())
	trusts("after a start", [3]bool{false, true, false})
	edit("# a comment")
	trusts("after an edit", [3]bool{false, true, false})

	p.document.Store(new("the gateway is stopped"))
	edit(fmt.Sprintf("jwks = %q", authtest.JWKS(next)))
	s.guard.keyring.refresh(t.Context())
	trusts("with a key added for a stopped gateway", [3]bool{false, false, true})
	p.publish(running)
	s.guard.keyring.refresh(t.Context())
	trusts("once the gateway is back without it", [3]bool{false, true, false})
}

func TestUnknownKidsFetchOnceAnInterval(t *testing.T) {
	s, p := published(t, "", nil)
	for _, want := range []int32{1, 2} {
		for range 20 {
			s.accepts(authtest.NewGateway().GatewayToken().Sign())
		}
		if got := p.fetches.Load(); got != want {
			t.Fatalf("%d fetches, want %d", got, want)
		}
		s.guard.keyring.soughtAt = s.guard.keyring.soughtAt.Add(-seekInterval)
	}
}

func TestOnlyAGoodAnswerChangesTheKeys(t *testing.T) {
	stranger := authtest.NewGateway()
	offer := authtest.JWKS(stranger)
	for name, c := range map[string]struct {
		path, document string
		ca             *authtest.CA
	}{
		"good":                     {document: offer},
		"an untrusted certificate": {document: offer, ca: authtest.NewCA()},
		"a redirect":               {document: offer, path: "/moved"},
		"too long":                 {document: offer + strings.Repeat(" ", maxJWKSBytes)},
		"for encryption":           {document: strings.Replace(offer, `"sig"`, `"enc"`, 1)},
		"no keys":                  {document: `{"keys":[]}`},
		"not JSON":                 {document: "<html>"},
	} {
		s, p := published(t, c.path, c.ca)
		s.guard.keyring.refresh(t.Context())
		p.document.Store(&c.document)
		if changes := name == "good"; s.accepts(stranger.GatewayToken().Sign()) != changes || s.accepts(s.GatewayToken().Sign()) == changes {
			t.Errorf("%s: the wrong keys are in force", name)
		}
	}
}
