package provenance

import "strconv"

// AnnotationPrefix opens the key of every annotation that admission writes.
const AnnotationPrefix = "apf.nvidia.com/"

// The annotations of an admitted sandbox: its token, and copies of some of the token's claims.
const (
	AnnotationToken          = AnnotationPrefix + "provenance-token"
	AnnotationDocumentDigest = AnnotationPrefix + "document-digest"
	AnnotationPolicyVersion  = AnnotationPrefix + "policy-version"
	AnnotationBundleID       = AnnotationPrefix + "bundle-id"
	AnnotationSigner         = AnnotationPrefix + "signer-identity"
	AnnotationCorrelationID  = AnnotationPrefix + "correlation-id"
	AnnotationValidUntil     = AnnotationPrefix + "policy-valid-until"
)

// Annotations returns the annotations that go with a token of these claims.
func (c *Claims) Annotations(token string) map[string]string {
	annotations := map[string]string{
		AnnotationToken:          token,
		AnnotationDocumentDigest: c.DocumentDigest,
		AnnotationPolicyVersion:  strconv.FormatUint(c.Revision, 10),
		AnnotationSigner:         c.Subject,
		AnnotationCorrelationID:  c.ID,
	}
	if c.BundleID != "" {
		annotations[AnnotationBundleID] = c.BundleID
	}
	if c.ExpiresAt != nil {
		annotations[AnnotationValidUntil] = strconv.FormatInt(c.ExpiresAt.UnixMilli(), 10)
	}
	return annotations
}
