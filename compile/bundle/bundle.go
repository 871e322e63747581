// Package bundle reads policy bundles: files in, typed documents out.
//
// [Open] reads a directory or a manifest and verifies its signature. [ReadDir]
// reads an unsigned directory from any file system. Both check only the shape
// of each document; what the documents mean is the compiler's business.
//
// An error is one of three things. [Problems] are mistakes in the documents,
// and come with the bundle as far as it could be read, so that the caller can
// add its own and report them all. A [*Rejection] is a failed verification. It
// comes with no bundle, and nor does any other error.
package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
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

// Bundle is a set of policy documents, each kind in bundle order.
type Bundle struct {
	// These come from the manifest, and are zero for a directory read without one.
	ID        string
	Revision  uint64
	NotBefore time.Time
	ExpiresAt time.Time
	// KeyID names the trust root that verified the signature, if one did.
	KeyID string
	// ArtifactDigest is the SHA-256 in hex of the manifest file, and
	// PayloadDigest that of its signed part. Without a manifest, both are one
	// digest over the members' paths and contents.
	ArtifactDigest string
	PayloadDigest  string

	Rules      []Rule
	Annotators []Annotator
	Effects    []Effect
	Findings   []Finding
	Retained   []Retained

	// Incomplete means that a reported problem hid whole documents or their
	// names, so a name that is not found here may exist after all.
	Incomplete bool
}

// Open reads the bundle at path.
//
// With trust roots, path is a signed manifest or a directory that has exactly
// one at its top level. With nil, no signature is checked: a directory is read
// as [ReadDir] reads it, and a manifest passes every other check, its members'
// digests and its validity at now included.
//
// Nothing outside the bundle's directory is read, whatever links it holds.
func Open(path string, trust *TrustRoots, now time.Time) (*Bundle, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("open bundle: %w", err)
	}
	dir := path
	if !info.IsDir() {
		dir = filepath.Dir(path)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("open bundle: %w", err)
	}
	defer root.Close()
	if info.IsDir() && trust == nil {
		return ReadDir(root.FS(), dir)
	}

	files := &folder{fsys: root.FS(), name: dir}
	manifest := member{path: filepath.Base(path)}
	if info.IsDir() {
		manifest, err = files.findManifest()
	} else if manifest.data, err = files.read(manifest.path); err != nil {
		err = fmt.Errorf("read manifest %s: %w", path, err)
	}
	if err != nil {
		return nil, err
	}
	return files.openManifest(manifest, trust, now)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
