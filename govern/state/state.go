// Package state keeps what a server must remember across restarts. Every update
// is atomic and synced, and several processes may share one directory.
package state

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern/atomicfile"
)

const (
	formatFile = "format"
	format     = "sluice-state 1"

	dirMode  = 0o700
	fileMode = 0o600
)

// Dir is a state directory.
type Dir struct{ path string }

// Open returns the state directory at path, which it makes if there is none.
func Open(path string) (*Dir, error) {
	d := &Dir{path}
	if err := d.prepare(); err != nil {
		return nil, fmt.Errorf("state directory %s: %w", path, err)
	}
	return d, nil
}

// ApprovalsPath returns the file of the approvals that this node keeps for itself.
func (d *Dir) ApprovalsPath() string { return filepath.Join(d.path, "approvals.db") }

func (d *Dir) prepare() error {
	if err := os.MkdirAll(d.path, dirMode); err != nil {
		return err
	}
	if err := d.makePrivate(); err != nil {
		return err
	}
	found, err := d.readOrCreate(formatFile, func() []byte { return []byte(format + "\n") })
	if got := strings.TrimSpace(string(found)); err == nil && got != format {
		return fmt.Errorf("its format is %.40q, and this version reads %q\nhint: run the version of sluice that wrote it", got, format)
	}
	return err
}

// makePrivate closes an empty directory to others. One that holds files may have
// other uses, so its mode is only checked.
func (d *Dir) makePrivate() error {
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return err
	}
	if len(entries) == 0 && os.Chmod(d.path, dirMode) == nil {
		return nil
	}
	info, err := os.Stat(d.path)
	if err == nil && info.Mode()&0o002 != 0 {
		return errors.New("anyone may write to it\nhint: chmod 700 it, or name a new directory inside it")
	}
	return err
}

// SigningKey returns the key of that name, which it makes on first use.
func (d *Dir) SigningKey(name string) (ed25519.PrivateKey, error) {
	name += ".seed"
	data, err := d.readOrCreate(name, func() []byte {
		_, key, _ := ed25519.GenerateKey(nil) // the system's generator cannot fail
		return bundle.EncodeKey(key.Seed())
	})
	if err != nil {
		return nil, err
	}
	key, err := bundle.ParseSeed(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.file(name), err)
	}
	return key, nil
}

func (d *Dir) file(name string) string { return filepath.Join(d.path, name) }

// readOrCreate gives every process the same content, whichever of them came first.
func (d *Dir) readOrCreate(name string, content func() []byte) ([]byte, error) {
	data, err := os.ReadFile(d.file(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	err = d.update(func() error { return atomicfile.Create(d.file(name), content(), fileMode) })
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.ReadFile(d.file(name))
}

// update runs change while no other process writes to the directory.
func (d *Dir) update(change func() error) error {
	dir, err := os.Open(d.path)
	if err != nil {
		return err
	}
	defer dir.Close() // which unlocks, as does the death of the process
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", d.path, err)
	}
	// Under the lock, any draft is one that a crash left behind.
	drafts, _ := fs.Glob(os.DirFS(d.path), atomicfile.Pattern)
	for _, draft := range drafts {
		_ = os.Remove(d.file(draft))
	}
	return change()
}
