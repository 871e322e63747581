// Package bundle reads policy bundles: files in, typed documents out.
//
// [Open] reads a directory or a manifest and verifies its signature. [ReadDir]
// reads an unsigned directory from any file system. Both check only the shape
// of each document; what the documents mean is the compiler's business.
// [Signer] writes a manifest.
//
// An error is one of three things. [Problems] are mistakes in the documents,
// and come with the bundle as far as it could be read, so that the caller can
// add its own and report them all. A [*Rejection] is a failed verification. It
// comes with no bundle, and nor does any other error.
package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/sluice/sluice/internal/yamldoc"
)

// Limits on the files of a bundle.
const (
	MaxFileBytes   = 64 << 20
	MaxBundleBytes = 256 << 20
	MaxFiles       = 100_000
)

type (
	// Position is a place in a file.
	Position = yamldoc.Position
	// Problems is an error that lists mistakes, each with a position and a hint.
	Problems = yamldoc.Problems
	// Field is a value with its position, and whether it was given and readable.
	Field[T any] = yamldoc.Field[T]
	// Source is Cedar text whose lines and columns can be traced to the file.
	Source = yamldoc.Source
)

// Identity says which bundle this is.
type Identity struct {
	// These come from the manifest, and are zero for a directory read without one.
	ID       string
	Revision uint64
	// KeyID names the trust root that verified the signature, if one did.
	KeyID string
	// ArtifactDigest is the SHA-256 in hex of the manifest file, and
	// PayloadDigest that of its signed part. Without a manifest, both are one
	// digest over the members' paths and contents.
	ArtifactDigest string
	PayloadDigest  string
}

// Contents are the files of a bundle, held in memory.
type Contents struct {
	// Manifest is the path of the manifest, where that is known.
	Manifest string
	// Files are by slash-separated path.
	Files map[string][]byte
}

// Bundle is a set of policy documents, each kind in bundle order.
type Bundle struct {
	Identity
	NotBefore, ExpiresAt time.Time
	// Contents are the very bytes that were verified and parsed.
	Contents Contents

	Rules        []Rule
	Annotators   []Annotator
	Effects      []Effect
	Findings     []Finding
	Servers      []Server
	ToolPolicies []ToolPolicy
	Retained     []Retained

	// Incomplete means that a reported problem hid whole documents or their
	// names, so a name that is not found here may exist after all.
	Incomplete bool

	directoryDigest string // covers the manifests that an unsigned reading left out
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
