package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/sluice/sluice/internal/audit/segment"
)

const (
	defaultRotateSize   = 256 << 20
	defaultSyncInterval = time.Second

	lockName = "audit.lock"
)

// Care says how the files of a directory are looked after. The zero value
// rotates at 256 MiB, syncs every second and deletes nothing.
type Care struct {
	RotateSize   int64
	SyncInterval time.Duration
	// RetainAge, if set, is how long a file is kept once it has been rotated.
	RetainAge time.Duration
	// RetainSize, if set, bounds the compressed files together. The oldest go first.
	RetainSize int64
}

// Dir is an audit directory that one process has to itself. In the background
// it syncs its logs, and compresses and retires their rotated files.
type Dir struct {
	path, version string
	care          Care
	lock          *os.File
	rotation      *rotation
	stop          context.CancelFunc
	chores        sync.WaitGroup

	mu   sync.Mutex
	logs map[Component]*Log
}

// OpenDir claims a directory, creating it if need be. version is that of the running program.
func OpenDir(path, version string, care Care) (*Dir, error) {
	lock, err := claim(path)
	if err != nil {
		return nil, fmt.Errorf("open audit directory: %w", err)
	}
	files, err := segment.List(path)
	if err != nil {
		return nil, fmt.Errorf("open audit directory: %w", errors.Join(err, lock.Close()))
	}
	ctx, stop := context.WithCancel(context.Background())
	d := &Dir{
		path: path, version: version, care: care, lock: lock, stop: stop, logs: map[Component]*Log{},
		rotation: newRotation(cmp.Or(care.RotateSize, defaultRotateSize), files),
	}
	d.chores.Go(func() { d.keepSynced(ctx) })
	d.chores.Go(func() { d.keepArchived(ctx) })
	return d, nil
}

// claim takes a lock that ends with the process, however that ends. A second
// writer would append to a file that the first has rotated, and lose records.
func claim(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("another server is writing to %s\nhint: give each server an audit directory of its own", dir)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// Log returns a component's log, which it opens on first use.
func (d *Dir) Log(component Component) (*Log, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if log, isOpen := d.logs[component]; isOpen {
		return log, nil
	}
	log, err := openLog(d.path, component, d.version, d.rotation)
	if err == nil {
		d.logs[component] = log
	}
	return log, err
}

// Close closes the logs. A file that is being compressed is left to the next start.
func (d *Dir) Close() (err error) {
	d.stop()
	d.chores.Wait()
	for _, log := range d.openLogs() {
		err = errors.Join(err, log.Close())
	}
	return errors.Join(err, d.lock.Close())
}

func (d *Dir) openLogs() map[Component]*Log {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.logs)
}

func (d *Dir) keepSynced(ctx context.Context) {
	warnings := rate.Sometimes{Interval: time.Minute}
	for ticks := time.Tick(cmp.Or(d.care.SyncInterval, defaultSyncInterval)); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		for _, log := range d.openLogs() {
			if err := log.flush(); err != nil {
				warnings.Do(func() { slog.Error("cannot sync the audit log; recent records may not be on disk", "error", err) })
			}
		}
	}
}
