package pip

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/internal/unixsock"
	"github.com/sluice/sluice/internal/yamldoc"
)

// socket is a provider's Unix socket, and the user who must be behind it.
type socket struct {
	path    string
	peerUID uint32
}

func (r *registrar) socket(endpoint *yamldoc.Mapping, path string) *socket {
	url := endpoint.Get("url")
	uid := yamldoc.Int[uint64](endpoint.Get("peer_uid"), 0, math.MaxUint32).Or(uint64(unixsock.OwnUID()))
	s := &socket{path, uint32(uid.Value)}
	switch {
	case !filepath.IsAbs(path) || path != filepath.Clean(path) || strings.ContainsAny(path, "?#%") || strings.ContainsFunc(path, unicode.IsControl):
		url.Report(`"url" does not hold a plain absolute path`, "write it as unix:///run/provider/pip.sock")
	case isSameFile(path, r.OwnSocket):
		url.Report(`"url" is this server's own socket`, "name the socket on which the provider listens")
	case !uid.Faulty:
		if refusal := s.check(); refusal != nil {
			url.Report(`"url": `+refusal.cause.Error(), `start the provider first, as the user "peer_uid", on a socket of mode 0600 or 0660 in a directory that only it can write`)
		}
	}
	return s
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// dial connects to the socket, or returns the failure.
func (s *socket) dial(ctx context.Context) (net.Conn, *answer) {
	if refusal := s.check(); refusal != nil {
		return nil, refusal
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", s.path)
	if err != nil {
		return nil, failure(Unavailable, err)
	}
	if err := unixsock.CheckPeer(conn.(*net.UnixConn), s.peerUID); err != nil {
		conn.Close()
		return nil, failure(Unauthorized, err)
	}
	return conn, nil
}

// check returns a failure if another user could be behind the socket, or could swap it.
func (s *socket) check() *answer {
	info, err := os.Lstat(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return failure(Unavailable, fmt.Errorf("%s does not exist", s.path))
	case err != nil:
		return failure(Misconfigured, err)
	case info.Mode().Type() != fs.ModeSocket:
		return failure(Misconfigured, fmt.Errorf("%s is not a socket", s.path))
	case info.Mode()&0o007 != 0:
		return failure(Misconfigured, fmt.Errorf("%s is open to every user (mode %04o)", s.path, info.Mode().Perm()))
	case unix.Access(s.path, unix.W_OK) != nil:
		return failure(Misconfigured, fmt.Errorf("%s is not writable by this server", s.path))
	case unixsock.Owner(info) != s.peerUID:
		return failure(Unauthorized, fmt.Errorf("%s belongs to user %d, not %d", s.path, unixsock.Owner(info), s.peerUID))
	}
	resolved, err := filepath.EvalSymlinks(s.path)
	if err == nil {
		err = s.checkAncestors(s.path)
	}
	if err == nil {
		err = s.checkAncestors(resolved)
	}
	if err != nil {
		return failure(Misconfigured, err)
	}
	return nil
}

func (s *socket) checkAncestors(path string) error {
	for path != "/" {
		path = filepath.Dir(path)
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		switch owner := unixsock.Owner(info); {
		case owner != 0 && owner != s.peerUID && owner != unixsock.OwnUID():
			return fmt.Errorf("the directory %s belongs to user %d", path, owner)
		case info.Mode()&0o022 != 0 && (owner != 0 || info.Mode()&fs.ModeSticky == 0):
			return fmt.Errorf("the directory %s is writable by other users", path)
		}
	}
	return nil
}
