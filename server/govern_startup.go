package server

import (
	"fmt"
	"net"
	"strings"

	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/urlpart"
)

// recordStartup says in the audit log whether the server is set up as it should be in production.
func (s *Server) recordStartup(log *audit.Log) error {
	event := &audit.Event{Type: audit.PolicyServiceStartup, Outcome: audit.Success, ReasonCode: "startup.secure"}
	if weaknesses := s.weaknesses(); len(weaknesses) > 0 {
		for _, weakness := range weaknesses {
			event.RejectionReasons = append(event.RejectionReasons, "startup."+weakness)
		}
		event.Outcome, event.ReasonCode = audit.Failure, event.RejectionReasons[0]
		event.ErrorMessage = "started with " + strings.Join(weaknesses, ", ")
	}
	if err := log.AppendEvent(event); err != nil {
		return fmt.Errorf("cannot record the start: %w", err)
	}
	return nil
}

func (s *Server) weaknesses() (found []string) {
	note := func(weakness string, holds bool) {
		if holds {
			found = append(found, weakness)
		}
	}
	config, keeper := &s.config, s.config.Keeper
	httpHost, _, _ := net.SplitHostPort(config.HTTPAddr) // one that is malformed will not bind
	isOpen := func(e Endpoint) bool { return e.Addr != "" && e.Insecure }

	note(keeper.SourceWeakness(), keeper.SourceWeakness() != "")
	note("ephemeral_signing_key", config.Interceptor.Addr != "" && config.Admission.SigningKey == nil && keeper.State() == nil)
	note("http_bind_non_loopback", config.HTTPAddr != "" && !urlpart.IsLoopback(httpHost))
	note("bundle_unsigned", !keeper.Current().Verified)
	note("extension_unauthenticated", isOpen(config.Middleware) || isOpen(config.Interceptor))
	return found
}
