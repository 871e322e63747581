package server

import (
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/version"
)

// AuditConfig says where records go, and how their files are looked after.
type AuditConfig struct {
	Dir string
	audit.Care
}

// log returns a component's audit log, which it opens on first use. It is for start-up only.
func (s *Server) log(component audit.Component) (log *audit.Log, err error) {
	if config := s.config.Audit; s.audit == nil {
		if s.audit, err = audit.OpenDir(config.Dir, version.String(), config.Care); err != nil {
			return nil, err
		}
	}
	return s.audit.Log(component)
}

func (s *Server) closeLogs() error {
	if s.audit == nil {
		return nil
	}
	return s.audit.Close()
}
