package bundle

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/yamldoc"
)

// The YAML form of yaml-sigil v1alpha1: a payload, a "---" line, and a carrier
// document that holds the signature.
const (
	signatureSchema = "YamlSigilSignature.v1alpha1"
	algEd25519      = "ED25519_PUREEDDSA_RAW_RS64_CANONICAL"
	algP256         = "ECDSA_SECP256R1_SHA256_RAW_RS64"

	maxCarrierBytes = 16 << 10
	maxKeyIDBytes   = 1024
	signatureBytes  = 64
)

type carrier struct{ schema, alg, keyID, signature string }

// verify checks the signature of the named artifact and returns what it covers.
func (t *TrustRoots) verify(name string, artifact []byte) (payload []byte, keyID string, err error) {
	invalid := func(detail, hint string) ([]byte, string, error) {
		return nil, "", Reject(SignatureInvalid, Position{File: name}, detail, hint)
	}
	payload, c, ok := splitArtifact(artifact)
	if !ok || !utf8.Valid(artifact) || bytes.HasPrefix(artifact, []byte("\ufeff")) {
		return invalid("malformed or unsigned bundle artifact",
			`a signed manifest is UTF-8 without a byte-order mark, and ends with a "---" line and its signature`)
	}
	if c.keyID == "" {
		return invalid("signature carrier has no keyid", "add the name of the signing key as keyid")
	}
	keys := t.keys[c.keyID]
	if len(keys) == 0 {
		return invalid(fmt.Sprintf("trust_root_unknown: %s (loaded: %q)", printable(c.keyID), slices.Sorted(maps.Keys(t.keys))),
			"put the signer's public key in the trust root directory, named after its keyid")
	}
	signature, err := base64.RawURLEncoding.Strict().DecodeString(c.signature)
	switch {
	case c.signature == "":
		return invalid("artifact has no signing attempt", signAgainHint)
	// The decoder skips line breaks, so the length of the text counts too.
	case err != nil || len(c.signature) != base64.RawURLEncoding.EncodedLen(signatureBytes) || len(signature) != signatureBytes,
		c.schema != signatureSchema, c.alg == "":
		return invalid("malformed signing attempt", "it needs schema "+signatureSchema+", an alg, and 86 characters of base64url")
	case c.alg != algEd25519 && c.alg != algP256:
		return invalid("unsupported algorithm "+printable(c.alg), "use "+algEd25519+" or "+algP256)
	case !slices.ContainsFunc(keys, func(k publicKey) bool { return k.alg == c.alg && k.verifies(payload, signature) }):
		return invalid("cryptographic verification failed",
			"the manifest has changed, if only in its line endings, or another key signed it; restore it, or "+signAgainHint)
	}
	return payload, c.keyID, nil
}

// printable escapes unverified text for a message.
func printable(text string) string { return strings.Trim(fmt.Sprintf("%.80q", text), `"`) }

// withoutSignature returns what a signature would cover, be there one or not.
func withoutSignature(artifact []byte) []byte {
	if payload, c, ok := splitArtifact(artifact); ok && c.schema == signatureSchema {
		return payload
	}
	return artifact
}

// splitArtifact cuts at the last marker line, on bytes, so that the payload is
// not parsed before it is verified.
func splitArtifact(artifact []byte) (payload []byte, c carrier, ok bool) {
	var rest []byte
	offset := 0
	for line := range bytes.Lines(artifact) {
		if string(line) == "---\n" || string(line) == "---\r\n" {
			payload, rest = artifact[:offset], artifact[offset+len(line):]
		}
		offset += len(line)
	}
	if len(rest) > maxCarrierBytes {
		return nil, carrier{}, false
	}
	c, ok = parseCarrier(rest)
	return payload, c, ok
}

// parseCarrier reads exactly one mapping, and skips keys that it does not know.
func parseCarrier(data []byte) (carrier, bool) {
	var problems Problems
	roots := slices.Collect(yamldoc.Documents("", data, &problems))
	if len(roots) != 1 {
		return carrier{}, false
	}
	top, ok := roots[0].Mapping(), true
	text := func(key string) string {
		ok = ok && (!top.Has(key) || top.Get(key).Type() == yamldoc.String)
		return top.Get(key).Text().Value
	}
	c := carrier{schema: text("schema"), alg: text("alg"), keyID: text("keyid"), signature: text("signature")}
	return c, ok && len(problems) == 0 && len(c.keyID) <= maxKeyIDBytes && !strings.ContainsAny(c.keyID, "\r\n")
}
