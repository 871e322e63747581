package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sluice/sluice/govern"
	"github.com/sluice/sluice/internal/audit"
)

const (
	// expiryNotice is how long before its expiry a bundle is warned of, once every expiryReminder.
	expiryNotice   = 7 * 24 * time.Hour
	expiryReminder = time.Hour
)

// openPolicy puts the first bundle in force, and records the start.
func (s *Server) openPolicy() error {
	gateway, err := s.log(audit.Gateway)
	if err != nil {
		return err
	}
	service, err := s.log(audit.Service)
	if err != nil {
		return err
	}
	if err := s.config.Keeper.Start(context.Background(), govern.Logs{Gateway: gateway, Service: service}); err != nil {
		return err
	}
	if err := s.recordStartup(service); err != nil {
		return err
	}
	s.registerPolicyMetrics()
	s.tasks = append(s.tasks, s.config.Keeper.Run, s.refreshOnHangup, s.warnOfExpiry)
	return nil
}

func (s *Server) refreshOnHangup(ctx context.Context) {
	for {
		select {
		case <-s.config.Hangups:
			outcome := s.config.Keeper.Refresh(ctx, "")
			slog.Info("refreshed", "revision", outcome.InForce.Revision, "changed", outcome.Changed, "refused", outcome.Refusal != nil)
		case <-ctx.Done():
			return
		}
	}
}

// policyFault returns why the bundle in force denies every request, or nil.
func (s *Server) policyFault() error {
	switch revision := s.config.Keeper.Current(); {
	case revision.Withdrawn:
		return errors.New("the key that signed the bundle has been withdrawn")
	case s.office.HasExpired(revision.Snapshot, time.Now()):
		return fmt.Errorf("the bundle expired at %s", revision.ExpiresAt.UTC().Format(time.RFC3339))
	}
	return nil
}

func isExpiring(revision *govern.Revision) bool {
	return !revision.ExpiresAt.IsZero() && time.Until(revision.ExpiresAt) < expiryNotice
}

// warnOfExpiry speaks at each swap, every so often, and when the denials begin.
func (s *Server) warnOfExpiry(ctx context.Context) {
	for ctx.Err() == nil {
		changed, revision, pause := s.config.Keeper.Changed(), s.config.Keeper.Current(), expiryReminder
		if isExpiring(revision) && !revision.Withdrawn {
			left := time.Until(revision.ExpiresAt.Add(s.office.ExpiryGrace))
			if left > 0 {
				slog.Warn("sign a new revision before the bundle's time runs out", "expires_at", revision.ExpiresAt, "denying_in", left.Round(time.Second))
				pause = min(pause, left)
			} else {
				slog.Error("denying every request: the bundle has expired", "expires_at", revision.ExpiresAt)
			}
		}
		select {
		case <-changed:
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}
