package bundle_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/compile/bundle/bundletest"
)

var (
	start    = time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)
	manifest = bundletest.Manifest{ID: "acme/billing", Revision: 12, NotBefore: start, ExpiresAt: start.Add(time.Hour)}
)

// fixture is a bundle that awaits its manifest, with a policy file outside it.
type fixture struct {
	dir, payload string
	key          bundletest.Key
	trust        *bundle.TrustRoots
}

func newFixture(t *testing.T, key bundletest.Key) fixture {
	t.Helper()
	dir := filepath.Join(tree(t, map[string]string{"in/a.yaml": rule("a") + "---\n" + rule("b"), "out.yaml": rule("c")}), "in")
	trust, err := bundle.LoadTrustRoots(key.TrustDir)
	must(t, err)
	return fixture{dir: dir, payload: manifest.Payload(t, dir), key: key, trust: trust}
}

func (f fixture) open(t *testing.T, artifact string, now time.Time) (*bundle.Bundle, error) {
	t.Helper()
	name := filepath.Join(f.dir, bundle.ManifestName)
	write(t, name, artifact)
	return bundle.Open(name, f.trust, now)
}

func edit(text, pattern, replacement string) string {
	return regexp.MustCompile(pattern).ReplaceAllString(text, replacement)
}

// codes lists the codes of a rejection.
func codes(t *testing.T, b *bundle.Bundle, err error) string {
	t.Helper()
	rejection, ok := errors.AsType[*bundle.Rejection](err)
	if !ok {
		must(t, err)
		return ""
	}
	var list []string
	for _, reason := range rejection.Reasons {
		list = append(list, string(reason.Code))
	}
	if b != nil || !strings.HasPrefix(err.Error(), list[0]+": ") {
		t.Errorf("bundle %v with error %v", b, err)
	}
	return strings.Join(list, " ")
}

func TestSignedBundle(t *testing.T) {
	for _, key := range []bundletest.Key{bundletest.NewEd25519(t, "k.1"), bundletest.NewP256(t, "k.1")} {
		f := newFixture(t, key)
		artifact, err := os.ReadFile(key.SignDir(t, f.dir, manifest))
		must(t, err)
		write(t, filepath.Join(f.dir, "unlisted.yaml"), rule("PolicyBundle"))
		b, err := bundle.Open(f.dir, f.trust, start)
		must(t, err)
		same(t, "identity", fmt.Sprintln(b.ID, b.Revision, b.KeyID, b.ExpiresAt.Sub(b.NotBefore), ruleNames(b)), "acme/billing 12 k.1 1h0m0s a b\n")
		same(t, "artifact digest", b.ArtifactDigest, fmt.Sprintf("%x", sha256.Sum256(artifact)))
		same(t, "payload digest", b.PayloadDigest, fmt.Sprintf("%x", sha256.Sum256([]byte(f.payload))))

		_, err = f.open(t, strings.Replace(string(artifact), "revision: 12", "revision: 13", 1), start)
		failsWith(t, err, "signature_invalid: cryptographic verification failed")
	}
}

func TestSignatureCarrier(t *testing.T) {
	f := newFixture(t, bundletest.NewEd25519(t, "k"))
	signed := f.key.Sign(f.payload)
	const malformed = "malformed or unsigned bundle artifact"
	for _, c := range []struct{ artifact, want string }{
		{signed + "note: [unknown keys are skipped]\n", ""},
		{edit(signed, "---\n", "---\r\n"), ""},
		{f.key.Sign("---\n" + f.payload), ""},
		{f.payload, malformed},
		{f.payload + "---\n", malformed},
		{f.key.Sign("\ufeff" + f.payload), malformed},
		{f.key.Sign(f.payload + "# \xff\n"), malformed},
		{edit(signed, "---\n", "--- \n"), malformed},
		{signed + "--- \nkind: PolicyRule\n", malformed},
		{signed + "keyid: k\n", malformed},
		{signed + "#" + strings.Repeat(" ", 16<<10), malformed},
		{edit(signed, `keyid: "k"`, "keyid: 7"), malformed},
		{edit(signed, `keyid: "k"`, "keyid: !x k"), malformed},
		{edit(signed, `keyid: "k"`, `keyid: "k\n"`), malformed},
		{edit(signed, "keyid.*\n", ""), "signature carrier has no keyid"},
		{edit(signed, `keyid: "k"`, "keyid: other"), `trust_root_unknown: other (loaded: ["k"])`},
		{edit(signed, "signature:.*\n", ""), "artifact has no signing attempt"},
		{edit(signed, "v1alpha1", "v2"), "malformed signing attempt"},
		{edit(signed, `.\n$`, "B\n"), "malformed signing attempt"},
		{edit(signed, `\n$`, "==\n"), "malformed signing attempt"},
		{edit(signed, `signature: (.*)`, `signature: "$1\n"`), "malformed signing attempt"},
		{edit(signed, "alg: .*", "alg: none"), "unsupported algorithm none"},
		{edit(signed, "alg: .*", "alg: ECDSA_SECP256R1_SHA256_RAW_RS64"), "cryptographic verification failed"},
		{bundletest.NewEd25519(t, "k").Sign(f.payload), "cryptographic verification failed"},
	} {
		if _, err := f.open(t, c.artifact, start); c.want != "" {
			failsWith(t, err, "signature_invalid: "+c.want)
		} else if err != nil {
			t.Errorf("%v for\n%s", err, c.artifact)
		}
	}
}

func TestManifestChecks(t *testing.T) {
	f := newFixture(t, bundletest.NewEd25519(t, "k"))
	must(t, os.Symlink("../out.yaml", filepath.Join(f.dir, "link.yaml")))
	version := func(v string) string {
		return "runtime_compatibility: {openshell: {min_version: " + v + "}}\nmanifest:"
	}
	for _, c := range []struct{ payload, want string }{
		{edit(f.payload, "a.yaml", "./a.yaml"), ""},
		{strings.NewReplacer("T00:00:00Z", "t01:00:00+01:00").Replace(f.payload), ""},
		{regexp.MustCompile("[0-9a-f]{64}").ReplaceAllStringFunc(f.payload, strings.ToUpper), ""},
		{edit(f.payload, "manifest:", version("v1.2.3-rc.1+b")), ""},
		{edit(f.payload, "manifest:", version("1.2")), "runtime_compat_invalid"},
		{edit(f.payload, "id: .*\n", ""), "bundle_parse_failed"},
		{edit(f.payload, "acme/", "acme "), "bundle_parse_failed"},
		{edit(f.payload, "manifest:", "manifests:"), "bundle_parse_failed"},
		{f.payload + "---\n" + f.payload, "bundle_parse_failed"},
		{"", "bundle_parse_failed"},
		{edit(f.payload, "a.yaml", "gone.yaml"), "manifest_member_unreadable"},
		{edit(f.payload, "a.yaml", "../out.yaml"), "manifest_member_unreadable"},
		{edit(f.payload, "a.yaml", "link.yaml"), "manifest_member_unreadable"},
		{edit(f.payload, "a.yaml", filepath.Join(f.dir, "a.yaml")), "manifest_member_unreadable"},
		{edit(f.payload, "[0-9a-f]{64}", "Replace_With_Digest"), "manifest_hash_unset"},
		{edit(f.payload, "[0-9a-f]{64}", " "), "manifest_hash_unset"},
		{edit(f.payload, "T..:00:00Z", ""), "not_before_invalid"},
		{edit(f.payload, "T01:00:00Z", ""), "expires_at_invalid"},
		{strings.NewReplacer("sha256: ", "sha256: 0", "2027-", "2026-", "revision: 12", "revision: 0").Replace(f.payload),
			"manifest_hash_mismatch bundle_expired counter_regression"},
	} {
		b, err := f.open(t, f.key.Sign(c.payload), start)
		same(t, c.payload, codes(t, b, err), c.want)
	}
	for offset, want := range map[time.Duration]string{-1: "bundle_not_yet_valid", 0: "", time.Hour: "", time.Hour + 1: "bundle_expired"} {
		b, err := f.open(t, f.key.Sign(f.payload), start.Add(offset))
		same(t, offset.String(), codes(t, b, err), want)
	}
}

func TestManifestWithoutTrustRoots(t *testing.T) {
	f := newFixture(t, bundletest.NewEd25519(t, "k"))
	f.trust = nil
	write(t, filepath.Join(f.dir, "z.yaml"), rule("z"))
	payload := edit(f.payload, "manifest:\n", fmt.Sprintf("manifest:\n  - {path: z.yaml, sha256: %x}\n", sha256.Sum256([]byte(rule("z")))))
	for _, artifact := range []string{payload, "---\n" + payload, f.key.Sign(payload)} {
		b, err := f.open(t, artifact, start)
		must(t, err)
		same(t, "rules and key", ruleNames(b)+b.KeyID, "z a b")
	}
	write(t, filepath.Join(f.dir, "z.yaml"), rule("y"))
	_, err := f.open(t, payload, start)
	failsWith(t, err, "manifest_hash_mismatch: z.yaml: declared")
	_, err = f.open(t, rule("a"), start)
	failsWith(t, err, "a policy document, not a manifest")
}

func TestWhichManifestADirectoryHas(t *testing.T) {
	f := newFixture(t, bundletest.NewEd25519(t, "k"))
	_, err := bundle.Open(f.dir, f.trust, start)
	failsWith(t, err, "no readable manifest")
	for _, name := range []string{"a-old.yaml", "old.yaml"} {
		write(t, filepath.Join(f.dir, name), f.key.Sign(f.payload))
	}
	_, err = bundle.Open(f.dir, f.trust, start)
	failsWith(t, err, "several manifests: a-old.yaml, old.yaml")

	write(t, filepath.Join(f.dir, bundle.ManifestName), f.key.Sign(f.payload))
	b, err := bundle.Open(f.dir, f.trust, start)
	must(t, err)
	if b.Contents.Manifest != bundle.ManifestName {
		t.Errorf("loaded %s", b.Contents.Manifest)
	}
	f.key.SignDir(t, f.dir, manifest)
	_, err = bundle.Open(f.dir, f.trust, start)
	failsWith(t, err, "a manifest cannot be a member")
}

func TestTrustRootsAsMountedAndEdited(t *testing.T) {
	f := newFixture(t, bundletest.NewEd25519(t, "k"))
	p256 := bundletest.NewP256(t, "k")
	pub, err := os.ReadFile(filepath.Join(f.key.TrustDir, "k.pub"))
	must(t, err)
	f.trust, err = bundle.LoadTrustRoots(tree(t, map[string]string{
		"..data/k.pub": "\ufeff# release key\r\n\r\n  " + string(pub), "k.pub": "-> ..data/k.pub",
		"k.p256": "-> " + filepath.Join(p256.TrustDir, "k.pem"), "k.seed": "not a root",
	}))
	must(t, err)
	for _, key := range []bundletest.Key{f.key, p256} {
		_, err := f.open(t, key.Sign(f.payload), start)
		must(t, err)
	}
}

func TestUnusableTrustRoots(t *testing.T) {
	pub := func(hexKey string) string {
		key, err := hex.DecodeString(hexKey)
		must(t, err)
		return "ed25519:" + base64.StdEncoding.EncodeToString(key)
	}
	for _, c := range []struct{ name, text, want string }{
		{"k.txt", "", "holds no trust roots"},
		{"k.pub", "ssh-ed25519 AAAA", "32 bytes in base64"},
		{"k.pub", pub("01" + strings.Repeat("00", 31)), "small order"},
		{"k.pub", pub(strings.Repeat("00", 32)), "small order"},
		{"k.pub", pub("f0" + strings.Repeat("ff", 30) + "7f"), "canonical"},
		{"k.pem", "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n", "not a P-256 key"},
		{"k.pem", "text", "not a PEM block"},
	} {
		_, err := bundle.LoadTrustRoots(tree(t, map[string]string{c.name: c.text}))
		failsWith(t, err, c.want)
	}
}

func TestNVIDIABundleOpens(t *testing.T) {
	const dir = "../../../shared/data/apf-demo-bundle"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("APF's example bundle is absent")
	}
	trust, err := bundle.LoadTrustRoots(filepath.Join(dir, "trust-roots"))
	must(t, err)
	b, err := bundle.Open(dir, trust, start)
	must(t, err)
	same(t, "payload digest", b.PayloadDigest, "8a02c96321f9f7b410f34aba869dce46c1341038cc76bb561e5d4f4c8e2625ab")
	same(t, "artifact digest", b.ArtifactDigest, "6b0b04436f51154ebf3a9ee78d871c11b628c0cf85c6b5f3dd83c26f772d7793")
	same(t, "documents", len(b.Rules)+len(b.Annotators)+len(b.Effects)+len(b.Findings)+len(b.Retained), 15)
}
