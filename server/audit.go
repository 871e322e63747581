package server

import (
	"errors"

	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/version"
)

// AuditConfig says where records go.
type AuditConfig struct {
	Dir string
}

// log returns a component's audit log, which it opens on first use. It is for start-up only.
func (s *Server) log(component audit.Component) (*audit.Log, error) {
	if log, open := s.logs[component]; open {
		return log, nil
	}
	log, err := audit.Open(s.config.Audit.Dir, component, version.String())
	if err == nil {
		s.logs[component] = log
	}
	return log, err
}

func (s *Server) closeLogs() (err error) {
	for _, log := range s.logs {
		err = errors.Join(err, log.Close())
	}
	return err
}
