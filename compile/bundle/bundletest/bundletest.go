// Package bundletest signs bundles for tests. It shares no code with the
// verifier that it exercises.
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
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// ManifestName is the file that [Key.SignDir] writes.
const ManifestName = "bundle.yaml"

// Key is a fresh signing key.
type Key struct {
	ID string
	// TrustDir is a temporary trust root directory that holds the public key.
	TrustDir string

	alg  string
	sign func(payload []byte) []byte
}

// NewEd25519 makes an Ed25519 key.
func NewEd25519(t testing.TB, id string) Key {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	return Key{
		ID:       id,
		TrustDir: trustDir(t, id+".pub", fmt.Appendf(nil, "ed25519:%s\n", base64.StdEncoding.EncodeToString(public))),
		alg:      "ED25519_PUREEDDSA_RAW_RS64_CANONICAL",
		sign:     func(payload []byte) []byte { return ed25519.Sign(private, payload) },
	}
}

// NewP256 makes an ECDSA P-256 key.
func NewP256(t testing.TB, id string) Key {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	public, err := x509.MarshalPKIXPublicKey(&private.PublicKey)
	check(t, err)
	return Key{
		ID:       id,
		TrustDir: trustDir(t, id+".pem", pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),
		alg:      "ECDSA_SECP256R1_SHA256_RAW_RS64",
		sign: func(payload []byte) []byte {
			hash := sha256.Sum256(payload)
			r, s, err := ecdsa.Sign(rand.Reader, private, hash[:])
			check(t, err)
			return append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...)
		},
	}
}

// Sign returns payload, which must end with a newline, and its signature document.
func (k Key) Sign(payload string) string {
	return fmt.Sprintf("%s---\nschema: YamlSigilSignature.v1alpha1\nalg: %s\nkeyid: %q\nsignature: %q\n",
		payload, k.alg, k.ID, base64.RawURLEncoding.EncodeToString(k.sign([]byte(payload))))
}

// SignDir writes a signed manifest of the YAML files under dir, and returns its path.
func (k Key) SignDir(t testing.TB, dir string, m Manifest) string {
	t.Helper()
	name := filepath.Join(dir, ManifestName)
	check(t, os.WriteFile(name, []byte(k.Sign(m.Payload(t, dir))), 0o600))
	return name
}

// Manifest holds the fields of a manifest. Times that are left out make it
// valid from an hour ago until an hour from now.
type Manifest struct {
	ID                   string
	Revision             uint64
	NotBefore, ExpiresAt time.Time
}

// Payload returns an unsigned manifest that lists the YAML files under dir in path order.
func (m Manifest) Payload(t testing.TB, dir string) string {
	t.Helper()
	if m.NotBefore.IsZero() {
		m.NotBefore = time.Now().Add(-time.Hour)
	}
	if m.ExpiresAt.IsZero() {
		m.ExpiresAt = time.Now().Add(time.Hour)
	}
	var members []string
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if extension := path.Ext(name); name != ManifestName && (extension == ".yaml" || extension == ".yml") {
			members = append(members, name)
		}
		return err
	}))
	slices.Sort(members)
	payload := fmt.Appendf(nil, "kind: PolicyBundle\nid: %q\npolicy_revision: %d\nnot_before: %q\nexpires_at: %q\nmanifest:\n",
		m.ID, m.Revision, m.NotBefore.Format(time.RFC3339), m.ExpiresAt.Format(time.RFC3339))
	for _, name := range members {
		data, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		payload = fmt.Appendf(payload, "  - {path: %q, sha256: \"%x\"}\n", name, sha256.Sum256(data))
	}
	return string(payload)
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
