package pip

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/sluice/sluice/internal/unixsock"
)

// fileKind is what a file that configures providers must be like.
type fileKind struct {
	maxBytes int
	secret   bool
}

var (
	publicFile     = fileKind{maxBytes: 64 << 10}
	keyFile        = fileKind{maxBytes: 64 << 10, secret: true}
	credentialFile = fileKind{maxBytes: 8 << 10, secret: true}
)

// read follows symbolic links, which is how Kubernetes mounts and rotates files.
// Its errors omit the path, in case that is a secret pasted in the wrong place.
func (k fileKind) read(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe would block
	if err != nil {
		return nil, fmt.Errorf("cannot be opened: %w", errors.Unwrap(err))
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if err := k.check(info); err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(file, int64(k.maxBytes)+1))
	if len(content) > k.maxBytes {
		return nil, fmt.Errorf("is larger than %d KiB", k.maxBytes>>10)
	}
	return content, err
}

func (k fileKind) check(info fs.FileInfo) error {
	mode := info.Mode()
	// A pod that is not root can read a mounted Secret only through its group.
	throughGroup := unixsock.Owner(info) != unixsock.OwnUID()
	switch {
	case !mode.IsRegular():
		return errors.New("is not a regular file")
	case k.secret && (mode&0o037 != 0 || mode&0o040 != 0 && !throughGroup):
		return fmt.Errorf("is open to other users (mode %04o); chmod it to 0600", mode.Perm())
	case mode&0o022 != 0:
		return fmt.Errorf("is writable by other users (mode %04o); chmod it to 0644", mode.Perm())
	}
	return nil
}
