// Package bundletest signs bundles for tests.
package bundletest

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sluice/sluice/compile/bundle"
)

// Key is a fresh signing key.
type Key struct {
	ID string
	// TrustDir is a temporary trust root directory that holds the public key.
	TrustDir string

	sign func(payload []byte) []byte
}

// NewEd25519 makes an Ed25519 key.
func NewEd25519(t testing.TB, id string) Key {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	return Key{
		ID:       id,
		TrustDir: trustDir(t, id+".pub", bundle.EncodeKey(public)),
		sign:     bundle.Signer{KeyID: id, Key: private}.Sign,
	}
}

// NewP256 makes an ECDSA P-256 key, a kind that sluice verifies but does not sign with.
func NewP256(t testing.TB, id string) Key {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	public, err := x509.MarshalPKIXPublicKey(&private.PublicKey)
	check(t, err)
	return Key{
		ID:       id,
		TrustDir: trustDir(t, id+".pem", pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),
		sign: func(payload []byte) []byte {
			hash := sha256.Sum256(payload)
			r, s, err := ecdsa.Sign(rand.Reader, private, hash[:])
			check(t, err)
			signature := append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...)
			return fmt.Appendf(payload, "---\nschema: YamlSigilSignature.v1alpha1\nalg: ECDSA_SECP256R1_SHA256_RAW_RS64\nkeyid: %q\nsignature: %q\n",
				id, base64.RawURLEncoding.EncodeToString(signature))
		},
	}
}

// Sign returns payload, which must end with a newline, and its signature document.
func (k Key) Sign(payload string) string { return string(k.sign([]byte(payload))) }

// SignDir writes a signed manifest of the YAML files under dir, and returns its path.
func (k Key) SignDir(t testing.TB, dir string, m Manifest) string {
	t.Helper()
	name := filepath.Join(dir, bundle.ManifestName)
	check(t, os.WriteFile(name, []byte(k.Sign(m.Payload(t, dir))), 0o600))
	return name
}

// Manifest holds the fields of a manifest. Times that are left out make it
// valid from an hour ago until an hour from now.
type Manifest bundle.Terms

// Payload returns an unsigned manifest that lists the YAML files under dir in path order.
func (m Manifest) Payload(t testing.TB, dir string) string {
	t.Helper()
	if m.NotBefore.IsZero() {
		m.NotBefore = time.Now().Add(-time.Hour)
	}
	if m.ExpiresAt.IsZero() {
		m.ExpiresAt = time.Now().Add(time.Hour)
	}
	members := map[string][]byte{}
	names, _ := bundle.List(os.DirFS(dir))
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		members[name] = data
	}
	delete(members, bundle.ManifestName)
	return string(bundle.Terms(m).Payload(members))
}

func trustDir(t testing.TB, name string, key []byte) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, name), key, 0o600))
	return dir
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
