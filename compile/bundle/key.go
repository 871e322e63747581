package bundle

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// keyPrefix starts the one line of a .pub or .seed file. Both hold 32 bytes.
const keyPrefix = "ed25519:"

// EncodeKey returns the file for an Ed25519 public key or seed.
func EncodeKey(key []byte) []byte {
	return []byte(keyPrefix + base64.StdEncoding.EncodeToString(key) + "\n")
}

// ParseSeed returns the private key in the contents of a .seed file.
func ParseSeed(data []byte) (ed25519.PrivateKey, error) {
	data, err := withoutBOM(data)
	if err != nil {
		return nil, err
	}
	seed, err := decodeKey(data)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

func decodeKey(data []byte) ([]byte, error) {
	encoded, ok := strings.CutPrefix(firstKeyLine(string(data)), keyPrefix)
	key, err := base64.StdEncoding.Strict().DecodeString(encoded)
	if !ok || err != nil || len(key) != ed25519.SeedSize {
		return nil, errors.New(`not "ed25519:" followed by 32 bytes in base64`)
	}
	return key, nil
}

func firstKeyLine(text string) string {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			return line
		}
	}
	return ""
}

func withoutBOM(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}
