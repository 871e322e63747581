package audit

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// rotationCheck is how long a file that was renamed or removed may go unnoticed.
const rotationCheck = 250 * time.Millisecond

// file is a path that whole lines are appended to. It is not safe for
// concurrent use.
type file struct {
	path     string
	handle   *os.File
	identity fs.FileInfo
	prepared time.Time // zero when the next write must prepare again
	write    func(*os.File, []byte) (int, error)
}

func newFile(path string) *file { return &file{path: path, write: (*os.File).Write} }

// append writes lines, and returns the length of those that were written whole.
func (f *file) append(lines []byte) (int, error) {
	if time.Since(f.prepared) >= rotationCheck {
		if err := f.prepare(); err != nil {
			return 0, err
		}
	}
	n, err := f.write(f.handle, lines)
	if err == nil {
		return n, nil
	}
	whole := bytes.LastIndexByte(lines[:n], '\n') + 1
	if whole < n {
		f.takeBack(n - whole)
	}
	f.prepared = time.Time{}
	return whole, err
}

// takeBack removes the fragment that a short write left, unless something else
// has changed the file since. Where it stays, prepare ends its line.
func (f *file) takeBack(fragment int) {
	end, err := f.handle.Seek(0, io.SeekCurrent)
	if err != nil {
		return
	}
	if info, err := f.handle.Stat(); err == nil && info.Size() == end {
		_ = f.handle.Truncate(end - int64(fragment))
	}
}

// prepare makes sure that the open file is the one at the path, and that the
// next write starts a line.
func (f *file) prepare() error {
	info, err := os.Stat(f.path)
	if err != nil || !os.SameFile(info, f.identity) {
		if err := f.reopen(); err != nil {
			return err
		}
		info = f.identity
	}
	if err := f.endLine(info.Size()); err != nil {
		return err
	}
	f.prepared = time.Now()
	return nil
}

func (f *file) reopen() error {
	// The old file belongs to whoever moved it, and no caller waits on it.
	_ = f.close()
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	var err error
	if f.handle, err = os.OpenFile(f.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return err
	}
	f.identity, err = f.handle.Stat()
	return err
}

// endLine terminates the last line of a file of the given size, if it needs it.
func (f *file) endLine(size int64) error {
	if size == 0 {
		return nil
	}
	var last [1]byte
	_, err := f.handle.ReadAt(last[:], size-1)
	switch {
	case errors.Is(err, io.EOF): // a rotator has just truncated it
		return nil
	case err == nil && last[0] != '\n':
		_, err = f.write(f.handle, []byte("\n"))
	}
	return err
}

func (f *file) sync() error {
	// A link to a pipe or a device has nothing to flush, and would refuse.
	if f.identity == nil || !f.identity.Mode().IsRegular() {
		return nil
	}
	return f.handle.Sync()
}

func (f *file) close() error {
	handle := f.handle
	f.handle, f.identity = nil, nil
	if handle == nil {
		return nil
	}
	return handle.Close()
}
