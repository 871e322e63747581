package govern

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern/archive"
)

// tarZst packs files into a folder, followed by entries that are filled with zeros.
func tarZst(t *testing.T, files map[string][]byte, extra ...tar.Header) []byte {
	var packed bytes.Buffer
	compressor, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	must(t, err)
	w := tar.NewWriter(compressor)
	add := func(header tar.Header, data []byte) {
		must(t, w.WriteHeader(&header))
		_, err := w.Write(data)
		must(t, err)
	}
	for name, data := range files {
		add(tar.Header{Name: "policy/" + name, Size: int64(len(data))}, data)
	}
	for _, header := range extra {
		add(header, make([]byte, header.Size))
	}
	must(t, errors.Join(w.Close(), compressor.Close()))
	return packed.Bytes()
}

// store serves one archive over HTTPS to the bearer of a token.
type store struct {
	*httptest.Server
	archive   atomic.Pointer[[]byte]
	cutShort  atomic.Bool
	downloads atomic.Int32
}

func (s *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	packed := *s.archive.Load()
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(packed))
	switch {
	case r.Header.Get("Authorization") != "Bearer letmein":
		w.WriteHeader(http.StatusForbidden)
	case s.cutShort.Load():
		w.Header().Set("Content-Length", fmt.Sprint(len(packed)))
		_, _ = w.Write(packed[:len(packed)/2])
	default:
		if r.Header.Get("If-None-Match") != tag {
			s.downloads.Add(1)
		}
		w.Header().Set("ETag", tag)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(packed))
	}
}

func TestHTTPSSource(t *testing.T) {
	s, source := newSite(t), &store{}
	source.Server = httptest.NewTLSServer(source)
	defer source.Close()
	secrets := t.TempDir()
	s.write(secrets, map[string][]byte{
		"token":  []byte("letmein\r\n"),
		"ca.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}),
	})
	flags := []string{
		"--bundle-source-url", source.URL + "/bundle", "--trust-root-dir", s.trust, "--state-dir", s.state,
		"--bundle-source-token-file", filepath.Join(secrets, "token"), "--bundle-source-poll-interval-secs", "1",
	}
	gzipped, err := archive.Pack(bundle.Contents{Files: s.revision(1)})
	must(t, err)
	source.archive.Store(&gzipped)
	s.refusesToStart("source_unavailable", flags...) // the certificate is not trusted
	flags = append(flags, "--bundle-source-ca-file", filepath.Join(secrets, "ca.pem"))
	n := s.serve(flags...)
	n.serves(1)
	if got := n.refresh(); got.HTTP != http.StatusOK || source.downloads.Load() != 1 {
		t.Errorf("refresh: %+v after %d downloads", got, source.downloads.Load())
	}

	next := tarZst(t, s.revision(2))
	for _, c := range []struct {
		code   string
		packed []byte
	}{
		{"archive_corrupt", next[:len(next)-9]},
		{"archive_corrupt", []byte("<html>Sign in</html>")},
		{"archive_unsafe", tarZst(t, s.revision(2), tar.Header{Name: "../evil.yaml"})},
		{"archive_unsafe", tarZst(t, s.revision(2), tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "policy"})},
		{"archive_too_large", tarZst(t, s.revision(2), tar.Header{Name: "zeros", Size: bundle.MaxFileBytes + 1})},
	} {
		n.rejects(c.code, 1, func() { source.archive.Store(&c.packed) })
	}
	n.rejects("download_truncated", 1, func() { source.cutShort.Store(true) })
	source.archive.Store(&next)
	n.rejects("source_unavailable", 1, func() { must(t, os.Rename(filepath.Join(secrets, "token"), filepath.Join(secrets, "away"))) })
	source.cutShort.Store(false)
	must(t, os.Rename(filepath.Join(secrets, "away"), filepath.Join(secrets, "token")))
	n.awaits(2)

	n.Stop(syscall.SIGKILL)
	source.Close()
	s.serve(flags...).serves(2)
}
