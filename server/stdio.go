package server

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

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

// linkAuditFiles shows the open logs of a session's folder in the directory above
// it, where a search finds them beside those of the other sessions.
func (s *Server) linkAuditFiles() error {
	if s.config.Stdio == nil {
		return nil
	}
	files, err := segment.List(s.config.Audit.Dir)
	shared, folder := filepath.Split(s.config.Audit.Dir)
	for _, file := range files {
		if name := filepath.Base(file.Path); file.Rotated.IsZero() {
			if failure := os.Symlink(filepath.Join(folder, name), filepath.Join(shared, folder+"."+name)); !errors.Is(failure, fs.ErrExist) {
				err = errors.Join(err, failure)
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
