package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/sluice/sluice/govern/atomicfile"
)

// Revoke notes that whatever goes by that name is revoked as of now.
func (d *Dir) Revoke(name string) error {
	return d.update(func() error {
		return atomicfile.Write(d.revocation(name), []byte(time.Now().UTC().Format(time.RFC3339Nano)), fileMode)
	})
}

// RevokedAt returns when a name was last revoked, or the zero time.
func (d *Dir) RevokedAt(name string) (time.Time, error) {
	data, err := os.ReadFile(d.revocation(name))
	if errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, string(data))
}

func (d *Dir) revocation(name string) string {
	return d.file(fmt.Sprintf("revoked-%x", sha256.Sum256([]byte(name))))
}
