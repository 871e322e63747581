package proxy_test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/server/auth/authtest"
)

func TestCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	upstream, ca := newStandIn(t), authtest.NewCA()
	upstream.StartTLS()
	certificate, key := ca.Issue()
	dir := e2e.Files(t, map[string]string{
		"cert.pem": certificate, "key.pem": key, "secret": "first\n",
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upstream.Certificate().Raw})),
		"upstreams.yaml": strings.ReplaceAll(`servers:
  api: {url: "UPSTREAM/api", file: secret, ca_file: ca.pem}
  gpt: {url: "UPSTREAM/gpt", file: secret, ca_file: ca.pem, header: x-api-key}
  disk: {url: "UPSTREAM/elsewhere", file: secret, ca_file: ca.pem}
`, "UPSTREAM", upstream.URL),
	})
	s := startSite(t, upstream, usualBundle, "--proxy-upstreams", filepath.Join(dir, "upstreams.yaml"), "--web-allow", "127.0.0.1/32",
		"--proxy-tls-cert-file", filepath.Join(dir, "cert.pem"), "--proxy-tls-key-file", filepath.Join(dir, "key.pem"))
	s.url, s.client.Transport = "https://"+s.Addr("proxy"), &http.Transport{TLSClientConfig: &tls.Config{RootCAs: ca.Roots}}
	credentials := func(target string) string {
		s.do(t, "GET", target, "").expect(t, http.StatusOK)
		header := upstream.only(t).header
		return header.Get("Authorization") + "|" + header.Get("X-Api-Key")
	}
	for target, want := range map[string]string{
		"/api/x": "Bearer first|", "/gpt/x": "|first", "/api/../gpt/x": "|first",
		// The Server's own scheme is used, whatever the page's.
		"/web/" + strings.Replace(upstream.URL, "https", "http", 1) + "/api/x": "Bearer first|",
	} {
		if got := credentials(target); got != want {
			t.Errorf("%s got the credentials %q, want %q", target, got, want)
		}
	}
	s.do(t, "GET", "/disk", "").expect(t, http.StatusBadGateway)
	s.do(t, "GET", "/web/"+upstream.URL+"/page", "").expect(t, http.StatusBadGateway) // no page trusts a Server's CA
	upstream.none(t)

	must(t, authtest.Replace(filepath.Join(dir, "secret"), "second"))
	e2e.Eventually(t, "the new credential", func() bool { return credentials("/api/x") == "Bearer second|" })

	people := s.approver(t)
	ctx, hangUp := context.WithCancel(t.Context())
	s.begin(ctx, "DELETE", "/api/x", nil)
	people.pending(t, 1)
	hangUp()
	people.pending(t, 0)
}
