package bundle

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"sync/atomic"

	"github.com/sluice/sluice/internal/parallel"
)

// folder reads the files of one bundle, within the limits on their size.
type folder struct {
	fsys      fs.FS
	name      string // what messages call it
	gently    bool   // as in Opener
	bytesRead atomic.Int64
}

// member is a file of a bundle.
type member struct {
	path string // within the folder
	data []byte
	err  error // why there is no data
}

var (
	errNotRegular    = errors.New("not a regular file")
	errFileTooLarge  = fmt.Errorf("larger than %d MiB", MaxFileBytes>>20)
	errBundleTooBig  = fmt.Errorf("the bundle's files exceed %d MiB in all", MaxBundleBytes>>20)
	errTooManyFiles  = fmt.Errorf("more than %d files", MaxFiles)
	errLeavesBundle  = errors.New("the path leaves the bundle")
	errChangedOnDisk = errors.New("it changed while being read")
)

const unreadableHint = "a member must be a readable file inside the bundle's directory, and a link must be relative and stay inside it"

// display returns the name of a member as messages show it.
func (f *folder) display(path string) string {
	return filepath.Join(f.name, filepath.FromSlash(path))
}

func (f *folder) read(path string) ([]byte, error) {
	if !fs.ValidPath(path) {
		return nil, errLeavesBundle
	}
	// Opening a named pipe would block, so look first.
	info, err := fs.Stat(f.fsys, path)
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case !info.Mode().IsRegular():
		return nil, errNotRegular
	case info.Size() > MaxFileBytes:
		return nil, errFileTooLarge
	case f.bytesRead.Add(info.Size()) > MaxBundleBytes:
		return nil, errBundleTooBig
	}
	file, err := f.fsys.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, info.Size()+1))
	if err == nil && int64(len(data)) != info.Size() {
		err = errChangedOnDisk
	}
	return data, withoutPath(err)
}

func (f *folder) readAll(paths []string) []member {
	return parallel.Map(f.workers(), paths, func(path string) member {
		data, err := f.read(path)
		return member{path: path, data: data, err: err}
	})
}

func byPath(members []member) map[string][]byte {
	files := make(map[string][]byte, len(members))
	for _, m := range members {
		files[m.path] = m.data
	}
	return files
}

// withoutPath strips the system call and the path, which messages give in
// their own way.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (f *folder) workers() int {
	if f.gently {
		return max(runtime.GOMAXPROCS(0)/2, 1)
	}
	return runtime.GOMAXPROCS(0)
}
