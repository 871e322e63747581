package provenance

// AnnotationPrefix opens the key of every annotation that admission writes.
const AnnotationPrefix = "apf.nvidia.com/"

// The annotations of an admitted sandbox. Each of the others repeats a claim of its token.
const (
	AnnotationToken          = AnnotationPrefix + "provenance-token"
	AnnotationDocumentDigest = AnnotationPrefix + "document-digest"
	AnnotationPolicyVersion  = AnnotationPrefix + "policy-version"
	AnnotationBundleID       = AnnotationPrefix + "bundle-id"
	AnnotationSigner         = AnnotationPrefix + "signer-identity"
	AnnotationCorrelationID  = AnnotationPrefix + "correlation-id"
)
