package bundle

import (
	"testing"

	"github.com/sluice/sluice/compile/bundle/bundletest"
)

// FuzzArtifact checks that no edit makes a signature cover other bytes.
func FuzzArtifact(f *testing.F) {
	key := bundletest.NewEd25519(f, "k")
	trust, err := LoadTrustRoots(key.TrustDir)
	if err != nil {
		f.Fatal(err)
	}
	signed := bundletest.Manifest{ID: "b", Revision: 1}.Payload(f, f.TempDir())
	f.Add([]byte(key.Sign(signed)))
	f.Add([]byte(key.Sign(signed) + "---\nkeyid: k\n"))
	f.Fuzz(func(t *testing.T, artifact []byte) {
		if payload, _, err := trust.verify("m", artifact); err == nil && string(payload) != signed {
			t.Errorf("verified %q", payload)
		}
		if m, err := parseManifest("m", withoutSignature(artifact)); err == nil && (!m.id.OK() || !m.revision.OK()) {
			t.Errorf("accepted %+v", m)
		}
	})
}
