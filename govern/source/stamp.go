package source

import (
	"hash/maphash"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/compile/bundle"
)

// stamp changes when any of a list of files does.
type stamp struct {
	sum uint64
	// latest is the time of the last change, in Unix nanoseconds.
	latest int64
}

var seed = maphash.MakeSeed()

// stampOf follows links. It goes by each inode's change time, since tools that
// copy or build reproducibly keep the time of modification the same.
func stampOf(dir string, names ...string) (s stamp) {
	var hash maphash.Hash
	hash.SetSeed(seed)
	for _, name := range names {
		var info unix.Stat_t
		_ = unix.Stat(filepath.Join(dir, name), &info) // a file that is missing counts as zeros
		changed := info.Ctim.Nano()
		maphash.WriteComparable(&hash, [...]int64{int64(info.Ino), info.Size, changed})
		s.latest = max(s.latest, changed)
	}
	s.sum = hash.Sum64()
	return s
}

// untilSettled returns how much longer the files must stay the same.
func (s stamp) untilSettled() time.Duration {
	return min(SettleTime, SettleTime-time.Since(time.Unix(0, s.latest)))
}

// sumOf hashes a file's content, which unlike a stamp tells apart two writes within
// one tick of the file system's clock. A file that cannot be read counts as empty.
func sumOf(dir, name string) uint64 {
	var hash maphash.Hash
	hash.SetSeed(seed)
	path := filepath.Join(dir, name)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe would block
		return hash.Sum64()
	}
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		_, _ = io.CopyN(&hash, file, bundle.MaxFileBytes)
	}
	return hash.Sum64()
}
