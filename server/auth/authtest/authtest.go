// Package authtest stands in for the operator and the gateway of an OpenShell
// deployment: it makes certificates, trust files and tokens. It shares no code
// with the checks that it exercises, and needs no testing.TB, so that a benchmark
// program can use it too.
package authtest

import (
	"errors"
	"os"
	"path/filepath"
)

// Deployment is a directory of the files that one listener needs.
type Deployment struct {
	*CA
	*Gateway
	// CAFile is for clients, and the others for the server.
	CAFile, CertFile, KeyFile, TrustFile string
}

// New writes into dir a new CA's certificate for loopback, and the trust file of
// a new gateway.
func New(dir string) (*Deployment, error) {
	d := &Deployment{
		CA: NewCA(), Gateway: NewGateway(),
		CAFile: filepath.Join(dir, "ca.pem"), CertFile: filepath.Join(dir, "cert.pem"),
		KeyFile: filepath.Join(dir, "key.pem"), TrustFile: filepath.Join(dir, "trust.toml"),
	}
	cert, key := d.Issue()
	return d, errors.Join(Replace(d.CAFile, d.PEM), Replace(d.CertFile, cert), Replace(d.KeyFile, key), Replace(d.TrustFile, d.Trust()))
}

// Flags returns those of sluice serve for a listener, "middleware" or
// "interceptor", apart from its address.
func (d *Deployment) Flags(listener string) []string {
	prefix := "--openshell-" + listener
	return []string{prefix + "-tls-cert-file", d.CertFile, prefix + "-tls-key-file", d.KeyFile, prefix + "-auth-trust-file", d.TrustFile}
}

// Replace writes a private file in one step, so that no reader sees part of it.
func Replace(path, content string) error {
	if err := os.WriteFile(path+".new", []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// must is for calls that fail only when this package misuses them.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
