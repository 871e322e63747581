// Package segment names, lists and reads the files of an audit directory.
//
// A stream is one component's records. They go to STREAM.jsonl, which rotation
// renames to STREAM.TIME.jsonl and compression turns into STREAM.TIME.jsonl.zst.
// In order of name, a stream's files are in order of time.
package segment

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
)

const (
	// Resolution is the least difference between two times that their names show.
	Resolution = time.Microsecond

	timeLayout       = "20060102T150405.000000Z"
	plainSuffix      = ".jsonl"
	compressedSuffix = ".zst"
)

var fileName = regexp.MustCompile(`^(.+-audit)(?:\.(\d{8}T\d{6}\.\d{6}Z))?\.jsonl(\.zst)?$`)

// File is a part of a stream.
type File struct {
	// Path is the file's name before any compression.
	Path   string
	Stream string
	// Rotated is when the file was closed. It is zero for the one being written.
	Rotated time.Time
	// Compressed says that only the compressed form is left.
	Compressed bool

	// A view holds an active file open, and sees only what it held at the time.
	pinned *os.File
	size   int64
}

// ActivePath returns the path to which a component's records are appended.
func ActivePath(dir, component string) string {
	return filepath.Join(dir, component+"-audit"+plainSuffix)
}

// RotatedPath returns the name that an active file takes when it is closed.
func RotatedPath(active string, at time.Time) string {
	return strings.TrimSuffix(active, plainSuffix) + "." + at.UTC().Format(timeLayout) + plainSuffix
}

// CompressedPath returns the path of the file's compressed form.
func (f File) CompressedPath() string { return f.Path + compressedSuffix }

// List returns the files of dir in order of name. One that exists in both forms is listed once.
func List(dir string) ([]File, error) {
	entries, err := os.ReadDir(dir)
	var files []File
	for _, entry := range entries {
		parts := fileName.FindStringSubmatch(entry.Name())
		if parts == nil {
			continue
		}
		file := File{Path: filepath.Join(dir, strings.TrimSuffix(parts[0], parts[3])), Stream: parts[1], Compressed: parts[3] != ""}
		var undated error
		if file.Rotated, undated = time.Parse(timeLayout, parts[2]); undated == nil || parts[2]+parts[3] == "" {
			files = append(files, file)
		}
	}
	return slices.CompactFunc(files, samePath), err
}

func samePath(a, b File) bool { return a.Path == b.Path }

// View is the files of a directory at one moment. Whatever a server rotates or
// compresses while they are read, they hold each record once.
type View []File

// OpenView lists dir, and holds its active files open until the view is closed.
func OpenView(dir string) (View, error) {
	for {
		files, err := List(dir)
		view := View(files)
		err = cmp.Or(err, view.pin())
		// A listing is not atomic, so it is trusted only if the next agrees.
		again, againErr := List(dir)
		if err = cmp.Or(err, againErr); err == nil && slices.EqualFunc(files, again, samePath) {
			return slices.DeleteFunc(view, func(f File) bool { return f.Rotated.IsZero() && f.pinned == nil }), nil
		}
		if view.Close(); err != nil {
			return nil, err
		}
	}
}

func (v View) pin() error {
	for i, file := range v {
		if !file.Rotated.IsZero() {
			continue
		}
		if err := v[i].pin(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (f *File) pin() error {
	// A link to a pipe or a device has no records to give back.
	info, err := os.Stat(f.Path)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	f.size = info.Size()
	f.pinned, err = os.Open(f.Path)
	return err
}

// Close lets go of the active files.
func (v View) Close() {
	for _, file := range v {
		if file.pinned != nil {
			file.pinned.Close()
		}
	}
}

// Read passes read the content of a view's file from offset on, uncompressed.
// The error is [fs.ErrNotExist] if retention has removed the file since.
func (f File) Read(offset int64, read func(io.Reader) error) error {
	if f.pinned != nil {
		return read(io.NewSectionReader(f.pinned, offset, max(f.size-offset, 0)))
	}
	plain, err := os.Open(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return f.readCompressed(offset, read)
	} else if err != nil {
		return err
	}
	defer plain.Close()
	return read(io.NewSectionReader(plain, offset, math.MaxInt64-offset))
}

func (f File) readCompressed(offset int64, read func(io.Reader) error) error {
	compressed, err := os.Open(f.CompressedPath())
	if err != nil {
		return err
	}
	defer compressed.Close()
	content, err := zstd.NewReader(compressed, zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return err
	}
	defer content.Close()
	if _, err := io.CopyN(io.Discard, content, offset); err != nil {
		return err
	}
	return read(content)
}
