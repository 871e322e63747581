// Package credfile reads the files with which sluice calls other servers:
// certificate authorities and bearer tokens.
package credfile

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
)

// Authorities returns the pool of the certificates in PEM text. Its error reads on
// from the name of the file.
func Authorities(text []byte) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, errors.New("holds no PEM certificate")
	}
	return pool, nil
}

// ReadAuthorities is Authorities for a file. No path gives nil, which to package
// tls means the system's.
func ReadAuthorities(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool, err := Authorities(text)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return pool, nil
}

// ReadToken returns the bearer token in a file.
func ReadToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s must hold one token, in ASCII and without spaces", path)
	}
	return token, nil
}
