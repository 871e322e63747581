package evaluation

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/sluice/sluice/internal/unixsock"
)

// Listen binds a Unix socket of mode 0600, and hangs up on any peer but that
// user. It replaces a socket on which nothing listens. Closing it removes the file.
func Listen(path string, allowedUID uint32) (net.Listener, error) {
	if err := removeStale(path); err != nil {
		return nil, err
	}
	bound, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, err
	}
	// Whoever connects before this still meets the peer check.
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, bound.Close())
	}
	return &listener{UnixListener: bound, allowedUID: allowedUID, warnings: rate.Sometimes{Interval: 10 * time.Second}}, nil
}

func removeStale(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s exists and is not a socket", path)
	}
	conn, err := net.Dial("unix", path)
	switch {
	case err == nil:
		conn.Close()
		return fmt.Errorf("%s is in use by another server", path)
	case errors.Is(err, syscall.ECONNREFUSED):
		return os.Remove(path)
	}
	return err
}

type listener struct {
	*net.UnixListener
	allowedUID uint32
	warnings   rate.Sometimes
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if err = unixsock.CheckPeer(conn, l.allowedUID); err == nil {
			return conn, nil
		}
		conn.Close()
		l.warnings.Do(func() { slog.Warn("refused a caller of the EvaluationService", "error", err) })
	}
}
