package bundle

import (
	"crypto/ed25519"
	"testing"
)

// FuzzArtifact checks that no edit makes a signature cover other bytes.
func FuzzArtifact(f *testing.F) {
	signer := Signer{KeyID: "k", Key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
	key, err := parseEd25519(EncodeKey(signer.Key.Public().(ed25519.PublicKey)))
	if err != nil {
		f.Fatal(err)
	}
	trust := &TrustRoots{keys: map[string][]publicKey{"k": {key}}}
	signed := string(Terms{ID: "b", Revision: 1}.Payload(nil))
	f.Add(signer.Sign([]byte(signed)))
	f.Add(append(signer.Sign([]byte(signed)), "---\nkeyid: k\n"...))
	f.Fuzz(func(t *testing.T, artifact []byte) {
		if payload, _, err := trust.verify("m", artifact); err == nil && string(payload) != signed {
			t.Errorf("verified %q", payload)
		}
		if m, err := parseManifest("m", withoutSignature(artifact)); err == nil && (!m.id.OK() || !m.revision.OK()) {
			t.Errorf("accepted %+v", m)
		}
	})
}
