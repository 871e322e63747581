package bundle

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/edwards25519"
)

// TrustRoots are the public keys that may sign a bundle.
type TrustRoots struct {
	keys map[string][]publicKey
}

type publicKey struct {
	alg      string
	material string
	verifies func(payload, signature []byte) bool
}

var keyParsers = map[string]func([]byte) (publicKey, error){".pub": parseEd25519, ".pem": parseP256, ".p256": parseP256}

const keyFormatsHint = `ID.pub holds "ed25519:" and a public key in base64; ID.pem or ID.p256 holds a P-256 PUBLIC KEY in PEM`

// LoadTrustRoots reads the keys in dir: ID.pub for Ed25519, and ID.pem or
// ID.p256 for P-256. Other files are skipped. A key that cannot be used is an
// error, and so is a directory without keys: these are [Problems], and come with
// the keys that can be used.
func LoadTrustRoots(dir string) (*TrustRoots, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("read trust roots: %w", err)
	}
	files := folder{fsys: os.DirFS(dir), name: dir}
	roots := &TrustRoots{keys: map[string][]publicKey{}}
	var problems Problems
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		parse := keyParsers[extension]
		if parse == nil || isHidden(entry.Name()) {
			continue
		}
		key, err := files.readKey(entry.Name(), parse)
		if err != nil {
			problems.Add(Position{File: files.display(entry.Name())}, "unusable trust root: "+err.Error(), keyFormatsHint)
			continue
		}
		id := strings.TrimSuffix(entry.Name(), extension)
		roots.keys[id] = append(roots.keys[id], key)
	}
	if len(roots.keys)+len(problems) == 0 {
		problems.Add(Position{File: dir}, "the directory holds no trust roots", keyFormatsHint)
	}
	return roots, problems.Err()
}

// Equal reports whether both hold the same keys under the same names.
func (t *TrustRoots) Equal(other *TrustRoots) bool {
	return maps.EqualFunc(t.keys, other.keys, func(a, b []publicKey) bool {
		return slices.EqualFunc(a, b, func(a, b publicKey) bool { return a.material == b.material })
	})
}

// Check verifies the signature of the named manifest, and nothing else.
func (t *TrustRoots) Check(name string, manifest []byte) error {
	_, _, err := t.verify(name, manifest)
	return err
}

func (f *folder) readKey(name string, parse func([]byte) (publicKey, error)) (publicKey, error) {
	data, err := f.read(name)
	if err == nil {
		data, err = withoutBOM(data)
	}
	if err != nil {
		return publicKey{}, err
	}
	return parse(data)
}

func parseEd25519(data []byte) (publicKey, error) {
	key, err := decodeKey(data)
	if err != nil {
		return publicKey{}, err
	}
	// crypto/ed25519 accepts keys of small order, for which anyone can sign.
	point, err := new(edwards25519.Point).SetBytes(key)
	if err != nil || !bytes.Equal(point.Bytes(), key) {
		return publicKey{}, errors.New("not the canonical encoding of an Ed25519 key")
	}
	if point.MultByCofactor(point).Equal(edwards25519.NewIdentityPoint()) == 1 {
		return publicKey{}, errors.New("the Ed25519 key has small order")
	}
	return publicKey{algEd25519, string(key), func(payload, signature []byte) bool { return ed25519.Verify(key, payload, signature) }}, nil
}

func parseP256(data []byte) (publicKey, error) {
	block, _ := pem.Decode(data)
	if block == nil || block.Type != "PUBLIC KEY" {
		return publicKey{}, errors.New("not a PEM block of type PUBLIC KEY")
	}
	parsed, err := x509.ParsePKIXPublicKey(block.Bytes)
	key, ok := parsed.(*ecdsa.PublicKey)
	if err != nil || !ok || key.Curve != elliptic.P256() {
		return publicKey{}, errors.New("not a P-256 key")
	}
	return publicKey{algP256, string(block.Bytes), func(payload, signature []byte) bool {
		hash := sha256.Sum256(payload)
		r, s := signature[:signatureBytes/2], signature[signatureBytes/2:]
		return ecdsa.Verify(key, hash[:], new(big.Int).SetBytes(r), new(big.Int).SetBytes(s))
	}}, nil
}
