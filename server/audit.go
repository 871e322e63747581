package server

import (
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/version"
)

// AuditConfig says where records go, and how their files are looked after.
type AuditConfig struct {
	Dir string
	audit.Care

	claimed *audit.Dir
}

// log returns a component's audit log, which it opens on first use. It is for start-up only.
func (s *Server) log(component audit.Component) (log *audit.Log, err error) {
	config := &s.config.Audit
	if config.claimed == nil {
		if config.claimed, err = audit.OpenDir(config.Dir, version.String(), config.Care); err != nil {
			return nil, err
		}
	}
	return config.claimed.Log(component)
}

func (s *Server) closeLogs() error {
	if dir := s.config.Audit.claimed; dir != nil {
		return dir.Close()
	}
	return nil
}
