package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/audit/segment"
	"github.com/sluice/sluice/internal/version"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/stdio"
)

const (
	// Stdio names the entrance of a server that is a child process.
	Stdio = "stdio"
	// maxStdioSessions is how many processes may share an audit directory at once.
	maxStdioSessions = 256
)

// claimAuditFolder gives a stdio session the first free folder of the audit
// directory. A desktop client starts many at once, and each must write alone.
func (s *Server) claimAuditFolder() (err error) {
	if s.config.Stdio == nil {
		return nil
	}
	config := &s.config.Audit
	for n := range maxStdioSessions {
		folder := filepath.Join(config.Dir, fmt.Sprint(Stdio, "-", n+1))
		var failure error
		if s.audit, failure = audit.OpenDir(folder, version.String(), config.Care); failure == nil {
			config.Dir = folder
			return nil
		}
		err = cmp.Or(err, failure)
	}
	return err
}

// shareAuditFolder keeps a stdio session's files linked into the directory above its
// folder, where a search finds them beside those of the other sessions.
func (s *Server) shareAuditFolder() error {
	if s.config.Stdio == nil {
		return nil
	}
	s.tasks = append(s.tasks, func(ctx context.Context) {
		warnings := rate.Sometimes{Interval: time.Hour}
		for ticks := time.Tick(time.Second); ctx.Err() == nil; {
			select {
			case <-ticks:
			case <-ctx.Done():
			}
			if err := linkFiles(s.config.Audit.Dir); err != nil {
				warnings.Do(func() { slog.Warn("a search may miss this session's rotated audit files", "error", err) })
			}
		}
	})
	return linkFiles(s.config.Audit.Dir)
}

// linkFiles leaves out a file that is about to be compressed, which a server in the
// directory above would take for its own work.
func linkFiles(path string) error {
	shared, folder := filepath.Split(path)
	files, err := segment.List(path)
	for _, file := range files {
		name := filepath.Base(file.Path)
		if file.Compressed {
			name = filepath.Base(file.CompressedPath())
		} else if !file.Rotated.IsZero() {
			continue
		}
		if failure := os.Symlink(filepath.Join(folder, name), filepath.Join(shared, folder+"."+name)); !errors.Is(failure, fs.ErrExist) {
			err = errors.Join(err, failure)
		}
	}
	return errors.Join(err, unlinkRetired(filepath.Dir(path), folder))
}

// unlinkRetired removes the links to a folder's files that retention has deleted.
func unlinkRetired(shared, folder string) error {
	links, err := segment.List(shared)
	for _, link := range links {
		if link.Compressed && strings.HasPrefix(link.Stream, folder+".") {
			if _, failure := os.Stat(link.CompressedPath()); errors.Is(failure, fs.ErrNotExist) {
				err = errors.Join(err, os.Remove(link.CompressedPath()))
			}
		}
	}
	return err
}

func (s *Server) openStdio() error {
	config := s.config.Stdio
	if config == nil {
		return nil
	}
	log, err := s.log(audit.Proxy)
	if err != nil {
		return err
	}
	d := s.office.Desk(Stdio, log)
	if server := d.ServerOf(&pipeline.Request{Server: config.Server}); server == nil || server.Kind != bundle.ServerMCP {
		return fmt.Errorf("the bundle has no MCP Server named %q\nhint: add a Server document of that name, with spec: {kind: mcp}", config.Server)
	}
	s.session = stdio.New(*config, d, s.config.Keeper.Changed)
	return nil
}
