// Package unixsock tells which user is behind a Unix socket.
package unixsock

import (
	"cmp"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
)

// OwnUID returns the effective user id of this process.
func OwnUID() uint32 { return uint32(os.Geteuid()) }

// Owner returns the id of the user who owns a file.
func Owner(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

// CheckPeer returns an error unless the kernel says that the process at the other
// end runs as that user.
func CheckPeer(conn *net.UnixConn, want uint32) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var uid uint32
	controlErr := raw.Control(func(fd uintptr) { uid, err = peerUID(int(fd)) })
	if err := cmp.Or(controlErr, err); err != nil {
		return fmt.Errorf("reading the peer's user id: %w", err)
	}
	if uid != want {
		return fmt.Errorf("the peer runs as user %d, not %d", uid, want)
	}
	return nil
}
