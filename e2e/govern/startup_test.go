package govern

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/audit/audittest"
)

func TestEveryStartIsRecorded(t *testing.T) {
	s := newSite(t)
	s.publish(s.revision(1))
	started := func(code, reasons string, flags ...string) {
		t.Helper()
		records := withCode(audittest.ReadDir(t, e2e.Serve(t, flags...).AuditDir), "startup."+code)
		if len(records) != 1 || fmt.Sprint(records[0].Get("security_state"), " ", records[0].Get("rejection_reasons")) != reasons {
			t.Errorf("%v: want %s %s, got %v", flags, code, reasons, records)
		}
	}
	started("secure", "secure <nil>", s.flags()...)
	started("ephemeral_signing_key", "degraded [startup.ephemeral_signing_key startup.bundle_unsigned startup.extension_unauthenticated]",
		"--bundle-path", s.bundle, "--unsigned", "--openshell-interceptor-addr", "127.0.0.1:0", "--openshell-interceptor-allow-insecure-transport")

	// The source is empty, so these start from the last good bundle.
	source := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(source.Close)
	fromURL := func(flags ...string) []string {
		return append(flags, "--bundle-source-url", source.URL, "--trust-root-dir", s.trust, "--state-dir", s.state)
	}
	started("bundle_source_unauthenticated", "degraded [startup.bundle_source_unauthenticated]", fromURL()...)
	started("token_in_process_args", "degraded [startup.token_in_process_args]", fromURL("--bundle-source-token=t")...)
	tokenFile := filepath.Join(e2e.Files(t, map[string]string{"token": "t"}), "token")
	started("secure", "secure <nil>", fromURL("--bundle-source-token-file", tokenFile)...)
}

func TestSigningOverAManifestOfAnotherName(t *testing.T) {
	s := newSite(t)
	files := policy(1)
	files["earlier.yaml"] = s.revision(1)["bundle.yaml"]
	s.publish(files)
	keys := t.TempDir()
	sluice(t, "keygen", "--key-id", "release", "--output-dir", keys)
	sluice(t, "sign", s.bundle, "--key", filepath.Join(keys, "release.seed"), "--id", "acme", "--revision", "2")
	server := e2e.Serve(t, "--bundle-path", s.bundle, "--trust-root-dir", keys)
	(&node{Server: server, t: t}).reports("sluice_bundle_revision 2")
}
