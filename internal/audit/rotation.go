package audit

import (
	"log/slog"
	"os"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sluice/sluice/internal/audit/segment"
)

// rotation sets aside the full files of one directory.
type rotation struct {
	size     int64
	rotated  chan struct{} // holds one signal at most
	warnings rate.Sometimes

	mu     sync.Mutex
	latest time.Time
}

// newRotation continues from the files that an earlier run left.
func newRotation(size int64, files []segment.File) *rotation {
	r := &rotation{size: size, rotated: make(chan struct{}, 1), warnings: rate.Sometimes{Interval: time.Minute}}
	for _, file := range files {
		if file.Rotated.After(r.latest) {
			r.latest = file.Rotated
		}
	}
	return r
}

// rotate reports whether it renamed the file. One that it cannot rename goes on
// growing, which is better than refusing requests.
func (r *rotation) rotate(path string) bool {
	// What a link leads to is somebody else's to rotate.
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	if err := os.Rename(path, segment.RotatedPath(path, r.next())); err != nil {
		r.warnings.Do(func() { slog.Error("cannot rotate the audit log", "error", err) })
		return false
	}
	select {
	case r.rotated <- struct{}{}:
	default:
	}
	return true
}

// next returns the time for a name. Names never repeat or go back, even if the clock does.
func (r *rotation) next() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = r.latest.Add(segment.Resolution)
	if now := time.Now().Truncate(segment.Resolution); now.After(r.latest) {
		r.latest = now
	}
	return r.latest
}
