package auth

import (
	"context"
	"crypto/tls"
)

// WatchCertificate serves a listener that checks its callers by itself. It reads a
// certificate as a Guard does, and run keeps that current until its context ends.
func WatchCertificate(certPath, keyPath string) (config *tls.Config, run func(context.Context), err error) {
	var g Guard
	pair := &watched{files: keyPair(certPath, keyPath), apply: g.setCertificate}
	config = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return g.certificate.Load(), nil }}
	return config, func(ctx context.Context) { every(ctx, reloadInterval, pair.reload) }, pair.load()
}
