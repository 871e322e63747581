package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/sluice/sluice/compile/bundle"
)

// tarOf returns a plain tar whose files are filled with zeros.
func tarOf(t testing.TB, headers ...tar.Header) []byte {
	var plain bytes.Buffer
	w := tar.NewWriter(&plain)
	for _, header := range headers {
		if err := w.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write(make([]byte, header.Size)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return plain.Bytes()
}

func compress(plain []byte) []byte { return zstd.EncodeTo(nil, plain) }

var sample = bundle.Contents{Manifest: "m", Files: map[string][]byte{"m": []byte("x"), "é/" + strings.Repeat("a", 200): {}}}

func TestPackedContentsComeBackOnlyWhole(t *testing.T) {
	packed, err := Pack(sample)
	if again, _ := Pack(sample); err != nil || !bytes.Equal(packed, again) {
		t.Fatal("packing is not repeatable", err)
	}
	if got, err := Unpack(packed); err != nil || !reflect.DeepEqual(got, sample) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, whole := range [][]byte{packed, compress(tarOf(t, tar.Header{Name: "a", Size: 9}))} {
		for length := range whole {
			if _, err := Unpack(whole[:length]); err == nil {
				t.Errorf("unpacked %d of %d bytes", length, len(whole))
			}
		}
	}
}

func TestWhatCommonToolsAdd(t *testing.T) {
	got, err := Unpack(compress(tarOf(t,
		tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "a commit"}},
		tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./._a.yaml"}, tar.Header{Name: "./a.yaml"},
	)))
	if names := slices.Collect(maps.Keys(got.Files)); err != nil || !slices.Equal(names, []string{"a.yaml"}) {
		t.Errorf("got %v, %v", names, err)
	}
}

func TestUnsafeEntries(t *testing.T) {
	for _, header := range []tar.Header{
		{Name: "../b"}, {Name: "x/../b"}, {Name: "/b"}, {Name: "../", Typeflag: tar.TypeDir}, {Name: "./a"}, {Name: strings.Repeat("b/", 600) + "b"},
		{Name: "b", Typeflag: tar.TypeSymlink, Linkname: "a"}, {Name: "b", Typeflag: tar.TypeLink, Linkname: "a"}, {Name: "b", Typeflag: tar.TypeFifo},
	} {
		if _, err := Unpack(compress(tarOf(t, tar.Header{Name: "a"}, header))); !errors.Is(err, ErrUnsafe) {
			t.Errorf("%.20s of type %c: %v", header.Name, header.Typeflag, err)
		}
	}
}

// Frames of zstd may simply be joined, which makes large archives cheap to build.
func TestExpansionIsBounded(t *testing.T) {
	const mebibyte = 1 << 20
	zeros := compress(make([]byte, mebibyte))
	var files []byte
	for i := range bundle.MaxBundleBytes/mebibyte + 1 {
		files = slices.Concat(files, compress(tarOf(t, tar.Header{Name: fmt.Sprint(i), Size: mebibyte})[:512]), zeros)
	}
	folders := compress(bytes.Repeat(tarOf(t, tar.Header{Name: "a/", Typeflag: tar.TypeDir}), 1000))
	for want, packed := range map[string][]byte{
		"in all":  files,
		"entries": bytes.Repeat(folders, maxEntries/1000+1),
		"expands": bytes.Repeat(zeros, maxStreamBytes/mebibyte+1),
	} {
		if _, err := Unpack(packed); !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func FuzzEntries(f *testing.F) {
	f.Add(tarOf(f, tar.Header{Name: "./a/b.yaml", Size: 3}, tar.Header{Name: strings.Repeat("é", 80)}))
	f.Fuzz(func(t *testing.T, plain []byte) {
		seen := map[string]bool{}
		_ = scanTar(tar.NewReader(bytes.NewReader(plain)), func(name string, header *tar.Header, _ io.Reader) error {
			if !fs.ValidPath(name) || seen[name] || header.Size > bundle.MaxFileBytes {
				t.Errorf("unpacked %q of %d bytes", name, header.Size)
			}
			seen[name] = true
			return nil
		})
	})
}
