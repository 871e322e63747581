package pip

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/credfile"
	"github.com/sluice/sluice/internal/yamldoc"
)

// authorization returns an Authorization header's value. It reads its file each
// time, so that a rotated credential is used at once.
type authorization func() (string, error)

func (r *registrar) authorization(n yamldoc.Node) authorization {
	m := n.Fields("bearer_token_file", "basic_auth_file")
	key, render := "bearer_token_file", bearer
	if m.Has("basic_auth_file") {
		key, render = "basic_auth_file", basic
	}
	if m.Has("bearer_token_file") == m.Has("basic_auth_file") && !m.Faulty() {
		n.Report(`"auth" needs exactly one of "bearer_token_file" and "basic_auth_file"`, "name the file that holds the credential")
	}
	if m.Faulty() {
		return nil
	}
	path := r.path(m.Require(key))
	read := func() (header string, err error) {
		content, err := credentialFile.read(path.Value)
		if err == nil {
			first, rest, _ := strings.Cut(strings.TrimPrefix(string(content), "\uFEFF"), "\n")
			second, _, _ := strings.Cut(rest, "\n")
			header, err = render(strings.TrimSuffix(first, "\r"), strings.TrimSuffix(second, "\r"))
		}
		if err != nil {
			return "", fmt.Errorf("%q %w", key, err)
		}
		return header, nil
	}
	if _, err := read(); err != nil && path.OK() {
		m.Get(key).Report(err.Error(), "name a file that holds the credential and that only its owner can read")
	}
	return read
}

func bearer(token, _ string) (string, error) {
	if token = strings.TrimSpace(token); token == "" || !isVisibleASCII(token) {
		return "", errors.New("must have a token of visible ASCII on its first line")
	}
	return "Bearer " + token, nil
}

func basic(user, password string) (string, error) {
	if user == "" || password == "" || strings.Contains(user, ":") || strings.ContainsFunc(user+password, unicode.IsControl) {
		return "", errors.New("must have a user without a colon on its first line and a password on its second")
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password)), nil
}

func isVisibleASCII(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c > '~' })
}

// tls reads endpoint.tls. If it must be mutual, all three files are required.
func (r *registrar) tls(n yamldoc.Node, mutual bool) *tls.Config {
	m := n.Fields("ca_file", "client_cert_file", "client_key_file")
	config := new(tls.Config)
	if mutual || m.Has("ca_file") {
		config.RootCAs = r.authorities(m.Require("ca_file"))
	}
	if !mutual && !m.Has("client_cert_file") && !m.Has("client_key_file") {
		return config
	}
	cert, key := r.path(m.Require("client_cert_file")), r.path(m.Require("client_key_file"))
	// Each handshake reads the files, so that a rotated certificate is picked up.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return loadCertificate(cert.Value, key.Value)
	}
	if _, err := config.GetClientCertificate(nil); err != nil && cert.OK() && key.OK() {
		n.Report(err.Error(), "name a certificate and its key in PEM, the key readable only by its owner")
	}
	return config
}

func (r *registrar) authorities(n yamldoc.Node) (pool *x509.CertPool) {
	if path := r.path(n); path.OK() {
		content, err := publicFile.read(path.Value)
		if err == nil {
			pool, err = credfile.Authorities(content)
		}
		if err != nil {
			n.Report(`"ca_file" `+err.Error(), "name a PEM file of the authorities that sign the provider's certificate")
		}
	}
	return pool
}

func loadCertificate(certPath, keyPath string) (*tls.Certificate, error) {
	cert, err := publicFile.read(certPath)
	if err != nil {
		return nil, fmt.Errorf(`"client_cert_file" %w`, err)
	}
	key, err := keyFile.read(keyPath)
	if err != nil {
		return nil, fmt.Errorf(`"client_key_file" %w`, err)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf(`"client_cert_file" and "client_key_file": %w`, err)
	}
	return &pair, nil
}
