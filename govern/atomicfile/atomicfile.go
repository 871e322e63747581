// Package atomicfile writes files so that a reader, or a start after a crash,
// finds the old content or the new and never a part of either.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Pattern matches the names of drafts, which a crash can leave behind.
const Pattern = ".draft-*"

// Draft is content that is safely on disk, but not yet under its name.
type Draft struct{ temporary, path string }

// Prepare writes a draft of the file at path. Always call Discard on it.
func Prepare(path string, data []byte, mode fs.FileMode) (Draft, error) {
	file, err := os.CreateTemp(filepath.Dir(path), Pattern)
	if err != nil {
		return Draft{}, err
	}
	draft := Draft{file.Name(), path}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		draft.Discard()
	}
	return draft, err
}

// Commit puts the draft in place of any file of its name.
func (d Draft) Commit() error { return d.publish(os.Rename) }

// Discard removes the draft. It leaves alone what has been committed.
func (d Draft) Discard() { _ = os.Remove(d.temporary) }

func (d Draft) publish(name func(from, to string) error) error {
	if err := name(d.temporary, d.path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(d.path))
}

// SyncDir makes the entries of a directory survive a loss of power.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Write creates or replaces a file.
func Write(path string, data []byte, mode fs.FileMode) error {
	return write(path, data, mode, os.Rename)
}

// Create makes a file, or fails with [fs.ErrExist] if there is one.
func Create(path string, data []byte, mode fs.FileMode) error {
	return write(path, data, mode, os.Link)
}

func write(path string, data []byte, mode fs.FileMode, name func(from, to string) error) error {
	draft, err := Prepare(path, data, mode)
	if err != nil {
		return err
	}
	defer draft.Discard()
	return draft.publish(name)
}
