// Package signing is what the holder of a key does: make it, sign a bundle that
// would load, and verify one as a server would.
package signing

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern"
	"github.com/sluice/sluice/govern/atomicfile"
)

// keyID keeps an id usable as a file name that is not hidden, and in audit records.
var keyID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+=-]{0,127}$`)

func checkKeyID(id string) error {
	if !keyID.MatchString(id) {
		return fmt.Errorf("invalid key id %.80q\nhint: use up to 128 letters, digits and ._@+=- and start with a letter or digit", id)
	}
	return nil
}

// GenerateKey writes a new Ed25519 key pair into dir, and returns the two paths.
func GenerateKey(dir, id string, replace bool) (seedPath, publicPath string, err error) {
	if err := checkKeyID(id); err != nil {
		return "", "", err
	}
	seedPath, publicPath = filepath.Join(dir, id+".seed"), filepath.Join(dir, id+".pub")
	write := atomicfile.Write
	if !replace {
		write = atomicfile.Create
		for _, path := range []string{seedPath, publicPath} {
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
				return "", "", cmp.Or(err, fmt.Errorf("%s exists\nhint: choose another --key-id, or give --force to destroy that key", path))
			}
		}
	}
	public, private, err := ed25519.GenerateKey(nil)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err == nil {
		err = write(seedPath, bundle.EncodeKey(private.Seed()), 0o600)
	}
	if err == nil {
		err = write(publicPath, bundle.EncodeKey(public), 0o644)
	}
	return seedPath, publicPath, err
}

// LoadSigner reads a seed file, whose name without its extension is the key's id.
func LoadSigner(path string) (bundle.Signer, error) {
	extension := filepath.Ext(path)
	if strings.EqualFold(extension, ".pub") {
		// The two files look alike, so this would sign with a key that nobody trusts.
		return bundle.Signer{}, fmt.Errorf("%s is a public key\nhint: sign with the .seed file", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return bundle.Signer{}, fmt.Errorf("read key: %w", err)
	}
	key, err := bundle.ParseSeed(data)
	if err != nil {
		return bundle.Signer{}, fmt.Errorf("%s: %w\nhint: make a key with sluice keygen", path, err)
	}
	signer := bundle.Signer{KeyID: strings.TrimSuffix(filepath.Base(path), extension), Key: key}
	return signer, checkKeyID(signer.KeyID)
}

// Sign compiles the bundle in dir and, if it would load, writes its signed manifest.
// It returns the bundle as a server will read it.
func Sign(dir string, signer bundle.Signer, terms bundle.Terms) (*bundle.Bundle, error) {
	if !terms.ExpiresAt.After(terms.NotBefore) {
		return nil, errors.New("the bundle would never be valid\nhint: --expires-at must be later than --not-before, which is now unless given")
	}
	unsigned, err := bundle.ReadForSigning(dir)
	revision, err := govern.Compile(unsigned, err)
	if err != nil {
		return nil, err
	}
	revision.LogWarnings()
	files := unsigned.Contents.Files
	manifest := signer.Sign(terms.Payload(files))
	files[bundle.ManifestName] = manifest
	// Reading it back checks the terms by the rules that a server applies.
	signed, err := bundle.Opener{}.Contents(bundle.Contents{Manifest: bundle.ManifestName, Files: files}, dir)
	if err != nil {
		return nil, err
	}
	return signed, atomicfile.Write(filepath.Join(dir, bundle.ManifestName), manifest, 0o644)
}

// Verify checks a bundle as a server would now, except against a high-water mark.
func Verify(path string, trust *bundle.TrustRoots) (*bundle.Bundle, error) {
	b, err := bundle.Open(path, trust, time.Now())
	_, err = govern.Compile(b, err)
	return b, err
}
