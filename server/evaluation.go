package server

import (
	"fmt"

	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/unixsock"
	"github.com/sluice/sluice/server/evaluation"
)

// EvaluationConfig says where the EvaluationService listens, and for whom.
type EvaluationConfig struct {
	Socket string
	// AllowedUID is the one user who may call. Nil is the server's own.
	AllowedUID *uint32
}

func (s *Server) openEvaluation() error {
	config := s.config.Evaluation
	if config.Socket == "" {
		return nil
	}
	log, err := s.log(audit.Gateway)
	if err != nil {
		return err
	}
	uid := unixsock.OwnUID()
	if config.AllowedUID != nil {
		uid = *config.AllowedUID
	}
	listener, err := evaluation.Listen(config.Socket, uid)
	if err != nil {
		return fmt.Errorf("%s listener: %w", Evaluation, err)
	}
	evaluation.Register(s.addGRPC(Evaluation, listener), s.office.Desk(Evaluation, log))
	return nil
}
