package bundle

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// ManifestName is the file that signing a directory writes.
const ManifestName = "bundle.yaml"

const manifestAPIVersion = "nvidia.agent-policy-fabric.policy/v1alpha1"

// Terms are what a manifest says apart from its members.
type Terms struct {
	ID                   string
	Revision             uint64
	NotBefore, ExpiresAt time.Time
}

// Payload returns an unsigned manifest that lists the members in path order.
func (t Terms) Payload(members map[string][]byte) []byte {
	payload := fmt.Appendf(nil, "apiVersion: %s\nkind: %s\nid: %s\npolicy_revision: %d\nnot_before: %q\nexpires_at: %q\nmanifest:\n",
		manifestAPIVersion, kindManifest, scalar(t.ID), t.Revision,
		t.NotBefore.UTC().Format(time.RFC3339), t.ExpiresAt.UTC().Format(time.RFC3339))
	for _, path := range slices.Sorted(maps.Keys(members)) {
		payload = fmt.Appendf(payload, "  - path: %s\n    sha256: %s\n", scalar(path), digest(members[path]))
	}
	return payload
}

// Signer is an Ed25519 key, and the name under which verifiers know it.
type Signer struct {
	KeyID string
	Key   ed25519.PrivateKey
}

// Sign returns payload, which must end with a newline, followed by its signature.
func (s Signer) Sign(payload []byte) []byte {
	return fmt.Appendf(slices.Clip(payload), "---\nschema: %s\nalg: %s\nkeyid: %q\nsignature: %s\n",
		signatureSchema, algEd25519, s.KeyID, base64.RawURLEncoding.EncodeToString(ed25519.Sign(s.Key, payload)))
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9._/-]*$`)
	keyword   = regexp.MustCompile(`^(?i:null|true|false|y|n|yes|no|on|off)$`)
)

// scalar writes text on one line so that every YAML reader takes it for a string.
// Go's escapes are among YAML's.
func scalar(text string) string {
	if plainText.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// ReadForSigning reads a directory as [ReadDir] does, but without the file that
// the new manifest will replace, however damaged that is.
func ReadForSigning(dir string) (*Bundle, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("open bundle: %w", err)
	}
	defer root.Close()
	files := &folder{fsys: root.FS(), name: dir}
	earlier, _ := (&folder{fsys: root.FS()}).read(ManifestName) // usually there is one, but there need not be
	if len(files.parse(member{path: ManifestName, data: earlier}).names) > 0 {
		return nil, fmt.Errorf("%s holds policy, which the manifest would replace\nhint: give that file another name", files.display(ManifestName))
	}
	return files.readDir(ManifestName)
}
