package audit

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"
)

const (
	// rotationCheck is how long a file that was renamed or removed may go unnoticed.
	rotationCheck = 250 * time.Millisecond
	// maxLine is more than the longest record.
	maxLine = 8 << 20
)

// file is a path that whole lines are appended to. It is not safe for
// concurrent use.
type file struct {
	path     string
	handle   *os.File
	identity fs.FileInfo
	prepared time.Time // zero when the next write must prepare again
	write    func(*os.File, []byte) (int, error)

	rotation *rotation // nil for a file that only grows
	room     int64     // bytes to go until it rotates
	unsynced unsynced
}

// unsynced is what the disk may not have yet.
type unsynced struct {
	lines   bool       // in the open file
	entry   bool       // in the directory
	retired []*os.File // no longer written to
}

func newFile(path string, rotation *rotation) *file {
	return &file{path: path, write: (*os.File).Write, rotation: rotation}
}

// append writes lines, and returns the length of those that were written whole.
func (f *file) append(lines []byte) (int, error) {
	if f.room <= 0 || time.Since(f.prepared) >= rotationCheck {
		if err := f.prepare(); err != nil {
			return 0, err
		}
	}
	n, err := f.write(f.handle, lines)
	f.room -= int64(n)
	f.unsynced.lines = true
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
// has changed the file since. Where it stays, prepare mends it.
func (f *file) takeBack(fragment int) {
	end, err := f.handle.Seek(0, io.SeekCurrent)
	if err != nil {
		return
	}
	if info, err := f.handle.Stat(); err == nil && info.Size() == end {
		_ = f.handle.Truncate(end - int64(fragment))
	}
}

// prepare makes sure that the open file is the one at the path, that it has
// room, and that the next write starts a line.
func (f *file) prepare() error {
	f.prepared, f.room = time.Time{}, math.MaxInt64
	info, err := os.Stat(f.path)
	if err != nil || !os.SameFile(info, f.identity) {
		if err := f.reopen(); err != nil {
			return err
		}
		info = f.identity
	}
	if err := f.mend(info.Size()); err != nil {
		return err
	}
	switch {
	case f.rotation == nil:
	case info.Size() < f.rotation.size:
		f.room = f.rotation.size - info.Size()
	case f.rotation.rotate(f.path):
		return f.prepare()
	}
	f.prepared = time.Now()
	return nil
}

func (f *file) reopen() error {
	if f.handle != nil {
		f.unsynced.retired = append(f.unsynced.retired, f.handle)
		f.handle, f.identity = nil, nil
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	var err error
	if f.handle, err = os.OpenFile(f.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return err
	}
	f.unsynced.entry = true
	f.identity, err = f.handle.Stat()
	return err
}

// mend makes a file of the given size end with a whole line. A record that a
// crash cut short is removed: its decision was never answered.
func (f *file) mend(size int64) error {
	if last, err := f.tail(size, 1); err != nil || len(last) == 0 || last[0] == '\n' {
		return err
	}
	tail, err := f.tail(size, maxLine)
	if err != nil {
		return err
	}
	line := tail[bytes.LastIndexByte(tail, '\n')+1:]
	if len(line) < maxLine && !jsontext.Value(line).IsValid() && f.handle.Truncate(size-int64(len(line))) == nil {
		return nil
	}
	_, err = f.write(f.handle, []byte("\n"))
	return err
}

// tail reads at most the last n bytes of a file of the given size.
func (f *file) tail(size, n int64) ([]byte, error) {
	tail := make([]byte, min(size, n))
	_, err := f.handle.ReadAt(tail, size-int64(len(tail)))
	if errors.Is(err, io.EOF) { // an outside rotator has just truncated it
		return nil, nil
	}
	return tail, err
}

// flusher returns a function that brings all that has been written so far to
// disk. It may run beside later appends, but not beside another of its kind.
func (f *file) flusher() func() error {
	due, handle := f.unsynced, f.handle
	f.unsynced = unsynced{}
	return func() (err error) {
		for _, retired := range due.retired {
			err = errors.Join(err, syncFile(retired), retired.Close())
		}
		if due.lines && handle != nil {
			err = errors.Join(err, syncFile(handle))
		}
		if due.entry {
			err = errors.Join(err, syncDir(filepath.Dir(f.path)))
		}
		return err
	}
}

func (f *file) close() error {
	err := f.flusher()()
	if f.handle != nil {
		err = errors.Join(err, f.handle.Close())
	}
	f.handle, f.identity = nil, nil
	return err
}

func syncFile(handle *os.File) error {
	// A link to a pipe or a device has nothing to flush, and would refuse.
	if info, err := handle.Stat(); err != nil || !info.Mode().IsRegular() {
		return err
	}
	return handle.Sync()
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
