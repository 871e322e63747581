package auth

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"syscall"
	"time"
)

const (
	maxCertificateBytes = 1 << 20
	maxKeyBytes         = 64 << 10
	maxTrustBytes       = 64 << 10
)

// file is one whose content decides who is trusted. The rules apply to what its
// path leads to, since Kubernetes mounts files behind symbolic links.
type file struct {
	path     string
	maxBytes int64
	secret   bool
}

func keyPair(certPath, keyPath string) []file {
	return []file{{path: certPath, maxBytes: maxCertificateBytes}, {path: keyPath, maxBytes: maxKeyBytes, secret: true}}
}

func (f file) read() ([]byte, error) {
	info, err := os.Stat(f.path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", f.path)
	case info.Size() > f.maxBytes:
		return nil, fmt.Errorf("%s is larger than %d KiB", f.path, f.maxBytes>>10)
	case f.secret && info.Mode()&privateBits(info) != 0:
		return nil, fmt.Errorf("%s is a private key that others can reach\nhint: chmod 600 it", f.path)
	case info.Mode()&0o022 != 0:
		return nil, fmt.Errorf("%s can be written by others\nhint: chmod go-w it", f.path)
	}
	return os.ReadFile(f.path)
}

// privateBits returns the permissions that a key must not have. One that belongs
// to another user can only be read through its group, as with Kubernetes' fsGroup.
func privateBits(info os.FileInfo) os.FileMode {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return 0o037
	}
	return 0o077
}

func readAll(files []file) (contents [][]byte, err error) {
	for _, f := range files {
		content, err := f.read()
		if err != nil {
			return nil, err
		}
		contents = append(contents, content)
	}
	return contents, nil
}

// watched is a set of files that take effect together. It compares contents, as
// times and sizes can miss a change.
type watched struct {
	files []file
	apply func(contents [][]byte) error

	applied [][]byte
	// lastFault keeps a fault that lasts from being logged at every look.
	lastFault string
}

// load applies the files, unless they are the ones in force.
func (w *watched) load() error {
	contents, err := readAll(w.files)
	if err != nil || slices.EqualFunc(contents, w.applied, bytes.Equal) {
		return err
	}
	if err := w.apply(contents); err != nil {
		return fmt.Errorf("%s: %w", w.files[0].path, err)
	}
	if w.applied != nil {
		slog.Info("reloaded", "file", w.files[0].path)
	}
	w.applied = contents
	return nil
}

func (w *watched) reload() {
	switch err := w.load(); {
	case err == nil:
		w.lastFault = ""
	case err.Error() != w.lastFault:
		w.lastFault = err.Error()
		slog.Error("keeping the old file", "error", err)
	}
}

func parseCertificate(chain, key []byte) (*tls.Certificate, error) {
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, err
	}
	if end := certificate.Leaf.NotAfter; time.Now().After(end) {
		return nil, fmt.Errorf("the certificate expired at %s", end.Format(time.RFC3339))
	}
	if certificate.Leaf.IsCA {
		slog.Warn("OpenShell refuses a server whose own certificate is a CA's", "subject", certificate.Leaf.Subject.String())
	}
	return &certificate, nil
}
