package auth

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/server/auth/authtest"
)

func TestTrustFileMistakesAreNamed(t *testing.T) {
	g := authtest.NewGateway()
	good, _ := strings.CutSuffix(g.Trust(), "\n")
	claims, _, _ := strings.Cut(good, "kid")
	certificate, _ := authtest.NewCA().Issue()
	for content, want := range map[string]string{
		good + "\nleeway = 3":            "line 9: leeway",
		good + "\nleeway_secs = '3'":     "line 9: leeway_secs",
		good + "\nkid = 'again'":         "kid",
		"issuer =":                       "line 1",
		good + "\nleeway_secs = 301":     "leeway_secs must be from 0 to 300",
		good + "\nleeway_secs = -1":      "leeway_secs must be from 0 to 300",
		good + "\nmax_lifetime_secs = 0": "max_lifetime_secs must be from 1 to 3600",

		good + "\nmax_lifetime_secs = 3601":                "max_lifetime_secs must be from 1 to 3600",
		strings.Replace(good, "openshell-gateway:", "", 1): "issuer must be",
		strings.Replace(good, authtest.Audience, "", 1):    "audience is missing",
		claims:                 "give both kid and public_key_pem",
		claims + "jwks = '{}'": "no Ed25519 signing key",
		claims + "kid='k'\npublic_key_pem='''" + certificate + "'''": "not an Ed25519 public key",

		claims + `jwks = '{"keys":[{"kty":"OKP","crv":"Ed25519","kid":"k","x":"AAAA"}]}'`:                                         "32 bytes",
		strings.Replace(authtest.NewGateway().Trust(), `kid = "`, `kid = "`+g.KID+`" #`, 1) + "jwks = '" + authtest.JWKS(g) + "'": "two keys have the kid",

		good + "\ngateway_url = 'http://127.0.0.1:1'":                                     "https://",
		good + "\ngateway_ca_file = 'ca.pem'":                                             "https://",
		good + "\ngateway_url = 'https://127.0.0.1:1'\ngateway_ca_file = 'none.pem'":      "none.pem",
		good + "\ngateway_url = 'https://127.0.0.1:1'\ngateway_client_key_file = 'k.pem'": "or neither",
	} {
		if _, err := parseTrust(filepath.Join(t.TempDir(), "trust.toml"), []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q, for\n%s", err, want, content)
		}
	}
}

func TestTrustFilesAsPeopleSaveThem(t *testing.T) {
	s, other := deploy(t, ""), authtest.NewGateway()
	claims, _, _ := strings.Cut(s.Trust(), "kid")
	withRSA := strings.Replace(authtest.JWKS(other, s.Gateway), "[", `[{"kty":"RSA","kid":"r"},`, 1)
	for _, content := range []string{
		"\uFEFF" + strings.ReplaceAll(s.Trust(), "\n", "\r\n"),
		claims + "jwks = '" + withRSA + "'",
		s.Trust() + "jwks = '" + authtest.JWKS(other) + "'",
	} {
		write(t, s.TrustFile, content)
		if s.auditDir = t.TempDir(); s.open(t) != nil || !s.accepts(s.GatewayToken().Sign()) {
			t.Errorf("does not work:\n%s", content)
		}
	}
}

func TestFileRules(t *testing.T) {
	for want, spoil := range map[string]func(*site) error{
		"key.pem is a private key":            func(s *site) error { return os.Chmod(s.KeyFile, 0o640) },
		"cert.pem can be written by others":   func(s *site) error { return os.Chmod(s.CertFile, 0o664) },
		"trust.toml can be written by others": func(s *site) error { return os.Chmod(s.TrustFile, 0o646) },
		"trust.toml is larger than 64 KiB":    func(s *site) error { return os.Truncate(s.TrustFile, 64<<10+1) },
		"key.pem is larger than 64 KiB":       func(s *site) error { return os.Truncate(s.KeyFile, 64<<10+1) },
		"cert.pem is larger than 1024 KiB":    func(s *site) error { return os.Truncate(s.CertFile, 1<<20+1) },
		"is not a regular file":               func(s *site) error { s.CertFile = filepath.Dir(s.CertFile); return nil },
		"no such file":                        func(s *site) error { return os.Remove(s.KeyFile) },
		"does not match":                      func(s *site) error { return authtest.Replace(s.CertFile, s.PEM) },
	} {
		s := deploy(t, "")
		noError(t, spoil(s))
		if err := s.open(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnExpiredCertificateIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := deploy(t, "")
		time.Sleep(25 * time.Hour)
		if err := s.open(t); err == nil || !strings.Contains(err.Error(), "expired") {
			t.Errorf("got %v", err)
		}
	})
}

func letReload() {
	time.Sleep(reloadInterval)
	synctest.Wait()
}

func TestABrokenReplacementKeepsTheOldFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := guarded(t, "")
		s.run(t)
		token, old := s.GatewayToken().Sign(), s.guard.certificate.Load()
		cert, key := s.Issue()
		write(t, s.CertFile, cert) // without its key, so far
		write(t, s.TrustFile, "issuer = ")
		if letReload(); !s.accepts(token) || s.guard.certificate.Load() != old {
			t.Fatal("a broken file took effect")
		}
		next := authtest.NewGateway()
		write(t, s.KeyFile, key)
		write(t, s.TrustFile, next.Trust())
		if letReload(); s.accepts(token) || !s.accepts(next.GatewayToken().Sign()) || s.guard.certificate.Load().Leaf.Equal(old.Leaf) {
			t.Error("the mended files did not take effect")
		}
	})
}

// Kubernetes links each file through one link to a directory, which it then swaps.
func TestFilesMountedByKubernetes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second, mount := deploy(t, ""), deploy(t, ""), t.TempDir()
		swap := func(to *site) {
			noError(t, os.Symlink(filepath.Dir(to.KeyFile), filepath.Join(mount, "..new")))
			noError(t, os.Rename(filepath.Join(mount, "..new"), filepath.Join(mount, "..data")))
		}
		swap(first)
		for _, path := range []*string{&first.CertFile, &first.KeyFile, &first.TrustFile} {
			name := filepath.Base(*path)
			*path = filepath.Join(mount, name)
			noError(t, os.Symlink(filepath.Join("..data", name), *path))
		}
		noError(t, first.open(t))
		first.run(t)
		token := first.GatewayToken().Sign()
		if !first.accepts(token) {
			t.Fatal("the first key is not trusted")
		}
		swap(second)
		if letReload(); first.accepts(token) || !first.accepts(second.GatewayToken().Sign()) {
			t.Error("the swap was missed")
		}
	})
}

func FuzzTrustFile(f *testing.F) {
	g := authtest.NewGateway()
	f.Add(g.Trust() + "leeway_secs = 5\njwks = '" + authtest.JWKS(g) + "'")
	f.Fuzz(func(t *testing.T, content string) {
		if strings.Contains(content, "gateway_") {
			return // it could name any file
		}
		trust, err := parseTrust("trust.toml", []byte(content))
		if err != nil {
			return
		}
		for kid, key := range trust.keys {
			if kid == "" || len(key) != 32 {
				t.Errorf("accepted the key %q: %x", kid, key)
			}
		}
		if len(trust.keys) == 0 || trust.Audience == "" {
			t.Errorf("accepted %+v", trust)
		}
	})
}
