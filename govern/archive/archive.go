// Package archive packs and unpacks bundles as compressed tar files, in memory.
// An archive is unpacked before anything in it can be verified, so none is trusted.
package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/sluice/sluice/compile/bundle"
)

// The kinds of fault in an archive. Any other error means that it is corrupt.
var (
	ErrUnsafe   = errors.New("unsafe archive")
	ErrTooLarge = errors.New("archive too large")
)

const (
	maxEntries   = 2 * bundle.MaxFiles // folders are entries too
	maxNameBytes = 1024
	// maxStreamBytes bounds what the sizes of files do not: headers, padding and trailing data.
	maxStreamBytes = 2 * bundle.MaxBundleBytes
	maxZstdWindow  = 128 << 20

	// manifestComment marks the manifest, whose name may be anything.
	manifestComment = "sluice manifest"
)

// Pack returns a gzipped tar. Equal contents give equal bytes.
func Pack(contents bundle.Contents) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	files := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(contents.Files)) {
		data := contents.Files[name]
		header := &tar.Header{Name: name, Size: int64(len(data)), Mode: 0o600}
		if name == contents.Manifest {
			header.PAXRecords = map[string]string{"comment": manifestComment}
		}
		if err := files.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := files.Write(data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(files.Close(), compressor.Close())
	return packed.Bytes(), err
}

// Unpack returns the files of a tar that is compressed with gzip or zstd.
func Unpack(packed []byte) (bundle.Contents, error) {
	// The first pass keeps nothing, so that an archive that is refused costs no memory.
	if err := scan(packed, func(string, *tar.Header, io.Reader) error { return nil }); err != nil {
		return bundle.Contents{}, err
	}
	contents := bundle.Contents{Files: map[string][]byte{}}
	err := scan(packed, func(name string, header *tar.Header, file io.Reader) error {
		if strings.HasPrefix(path.Base(name), "._") {
			return nil // the attributes of another file, as tar on macOS stores them
		}
		if header.PAXRecords["comment"] == manifestComment {
			contents.Manifest = name
		}
		contents.Files[name] = make([]byte, header.Size)
		_, err := io.ReadFull(file, contents.Files[name])
		return err
	})
	return contents, err
}

// scan checks the whole archive, and shows each regular file to visit.
func scan(packed []byte, visit func(name string, header *tar.Header, file io.Reader) error) error {
	plain, err := decompress(packed)
	if err != nil {
		return err
	}
	defer plain.Close()
	stream := &io.LimitedReader{R: plain, N: maxStreamBytes}
	if err = scanTar(tar.NewReader(stream), visit); err == nil {
		_, err = io.Copy(io.Discard, stream) // the checksum is at the very end
	}
	if stream.N == 0 {
		return fmt.Errorf("%w: it expands to %d MiB or more", ErrTooLarge, maxStreamBytes>>20)
	}
	return err
}

func scanTar(files *tar.Reader, visit func(string, *tar.Header, io.Reader) error) error {
	seen := tally{names: map[string]bool{}}
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name, err := seen.admit(header)
		if err == nil && header.Typeflag == tar.TypeReg {
			err = visit(name, header, files)
		}
		if err != nil {
			return err
		}
	}
}

func decompress(packed []byte) (io.ReadCloser, error) {
	if bytes.HasPrefix(packed, []byte("\x1f\x8b")) {
		return gzip.NewReader(bytes.NewReader(packed))
	}
	if new(zstd.Header).Decode(packed) != nil {
		return nil, errors.New("it is compressed with neither gzip nor zstd")
	}
	decoder, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// tally is what the entries so far add up to.
type tally struct {
	names   map[string]bool
	entries int
	bytes   int64
}

// admit checks the next entry, and returns its clean name.
func (t *tally) admit(header *tar.Header) (string, error) {
	name := path.Clean(header.Name)
	t.entries++
	t.bytes += header.Size
	switch {
	case t.entries > maxEntries:
		return "", fmt.Errorf("%w: it has more than %d entries", ErrTooLarge, maxEntries)
	case header.Typeflag == tar.TypeXGlobalHeader: // git archive names the commit in one
		return "", nil
	case len(name) > maxNameBytes:
		return "", fmt.Errorf("%w: %.80q… is longer than %d bytes", ErrUnsafe, name, maxNameBytes)
	case !fs.ValidPath(name) || slices.Contains(strings.Split(header.Name, "/"), ".."):
		return "", fmt.Errorf("%w: %.80q is not a plain relative path", ErrUnsafe, header.Name)
	case header.Typeflag == tar.TypeDir:
		return name, nil
	case header.Typeflag != tar.TypeReg:
		return "", fmt.Errorf("%w: %.80q is a link or a special file", ErrUnsafe, header.Name)
	case t.names[name]:
		return "", fmt.Errorf("%w: %.80q is in it twice", ErrUnsafe, name)
	case header.Size > bundle.MaxFileBytes:
		return "", fmt.Errorf("%w: %.80q is larger than %d MiB", ErrTooLarge, name, bundle.MaxFileBytes>>20)
	case t.bytes > bundle.MaxBundleBytes:
		return "", fmt.Errorf("%w: its files exceed %d MiB in all", ErrTooLarge, bundle.MaxBundleBytes>>20)
	}
	t.names[name] = true
	return name, nil
}
