package govern

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e"
)

func read(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func keyIn(t *testing.T, path string) []byte {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(read(t, path), "ed25519:"))
	must(t, err)
	return key
}

func TestSignedManifestToTheByte(t *testing.T) {
	t.Parallel()
	keys, files := filepath.Join(t.TempDir(), "keys"), policy(1)
	seed := filepath.Join(keys, "2027.1.seed")
	dir := e2e.Files(t, map[string]string{
		"rules/a.yaml": string(files["a.yaml"]), "z: \"é\" #\n---\n.yml": string(files["b.yaml"]),
		"bundle.yaml": "{damaged", "x.cases.yaml": "cases: []", ".git/c.yaml": "{", "README.md": "",
	})
	sluice(t, "keygen", "--key-id", "2027.1", "--output-dir", keys)
	sluice(t, "sign", dir, "--key", seed, "--id", "no", "--revision", "12",
		"--not-before", "2020-02-01T01:00:00+01:00", "--expires-at", "2999-05-01T00:00:00Z")

	payload := fmt.Sprintf(`apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyBundle
id: "no"
policy_revision: 12
not_before: "2020-02-01T00:00:00Z"
expires_at: "2999-05-01T00:00:00Z"
manifest:
  - path: rules/a.yaml
    sha256: %x
  - path: "z: \"é\" #\n---\n.yml"
    sha256: %x
`, sha256.Sum256(files["a.yaml"]), sha256.Sum256(files["b.yaml"]))
	want := payload + `---
schema: YamlSigilSignature.v1alpha1
alg: ED25519_PUREEDDSA_RAW_RS64_CANONICAL
keyid: "2027.1"
signature: ` + base64.RawURLEncoding.EncodeToString(ed25519.Sign(ed25519.NewKeyFromSeed(keyIn(t, seed)), []byte(payload))) + "\n"
	if got := read(t, dir, "bundle.yaml"); got != want {
		t.Errorf("wrote\n%s\nwant\n%s", got, want)
	}
	verify := []string{"verify", filepath.Join(dir, "bundle.yaml"), "--trust-root-dir", keys}
	if got := sluice(t, verify...); !strings.HasPrefix(got, fmt.Sprintf("verified  digest=%x counter=12\n", sha256.Sum256([]byte(want)))) {
		t.Errorf("verify printed %s", got)
	}
	if info, err := os.Stat(seed); err != nil || info.Mode() != 0o600 {
		t.Errorf("seed: %v, %v", info, err)
	}

	fails(t, 2, "exists", "keygen", "--key-id", "2027.1", "--output-dir", keys)
	sluice(t, verify...)
	sluice(t, "keygen", "--key-id", "2027.1", "--output-dir", keys, "--force")
	fails(t, 1, "signature_invalid", verify...)
}

func TestWhatSignRefuses(t *testing.T) {
	s := newSite(t)
	good, seed := string(policy(1)["a.yaml"]), filepath.Join(s.trust, "release.seed")
	for _, c := range []struct {
		files map[string]string
		flags []string
		want  string
	}{
		{map[string]string{"a.yaml": strings.Replace(good, "permit", "permi", 1)}, nil, "a.yaml:6"},
		{map[string]string{"a.yaml": good, "bundle.yaml": string(policy(1)["b.yaml"])}, nil, "holds policy"},
		{map[string]string{"notes.txt": ""}, nil, "no policy documents"},
		{map[string]string{"a.yaml": good}, []string{"--id", "two words"}, "invalid bundle id"},
		{map[string]string{"a.yaml": good}, []string{"--revision", "0"}, "starts at 1"},
		{map[string]string{"a.yaml": good}, []string{"--expires-at", "2020-01-01T00:00:00Z"}, "never be valid"},
		{map[string]string{"a.yaml": good}, []string{"--key", filepath.Join(s.trust, "release.pub")}, "is a public key"},
	} {
		dir := e2e.Files(t, c.files)
		fails(t, 2, c.want, append([]string{"sign", dir, "--key", seed, "--id", "acme", "--revision", "1"}, c.flags...)...)
		if written, _ := os.ReadFile(filepath.Join(dir, "bundle.yaml")); string(written) != c.files["bundle.yaml"] {
			t.Errorf("wrote a manifest despite %q", c.want)
		}
	}
	fails(t, 2, "invalid key id", "keygen", "--key-id", "../k", "--output-dir", s.trust)
}

func TestNVIDIABundleDigests(t *testing.T) {
	t.Parallel()
	dir := e2e.NVIDIABundle(t)
	got := sluice(t, "verify", filepath.Join(dir, "demo-bundle.yaml"), "--trust-root-dir", filepath.Join(dir, "trust-roots"))
	for _, want := range []string{
		"verified  digest=6b0b04436f51154ebf3a9ee78d871c11b628c0cf85c6b5f3dd83c26f772d7793 counter=1",
		"payload   digest=8a02c96321f9f7b410f34aba869dce46c1341038cc76bb561e5d4f4c8e2625ab",
		"members=15",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
