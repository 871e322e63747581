package server

import (
	"context"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/govern/projection"
	"github.com/sluice/sluice/govern/provenance"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/server/admission"
)

// AdmissionConfig says how sandboxes get their policy.
type AdmissionConfig struct {
	// SigningKey signs provenance tokens. If it is nil, the state directory's key does.
	SigningKey ed25519.PrivateKey
	KeyID      string
	// TTL is how long a provenance token is valid. With zero, it never expires.
	TTL time.Duration
	// DocumentName is the SandboxPolicy for all sandboxes, in a bundle without SandboxBindings.
	DocumentName string
	// ComputeDriver is the gateway's. If it is empty, the gateway is asked.
	ComputeDriver string
	// RefresherSubject, if given, is the one user who is trusted to show a sandbox's own token.
	RefresherSubject string
	Refresh          RefreshConfig
}

func (s *Server) openInterceptor() error {
	if err := s.openRefresher(); err != nil || s.config.Interceptor.Addr == "" {
		return err
	}
	config := &s.config.Admission
	private, err := s.documentKey()
	if err != nil {
		return err
	}
	key := provenance.Key{ID: config.KeyID, Private: private, TTL: config.TTL}
	if s.jwks, err = key.JWKS(); err != nil {
		return err
	}
	e, err := s.openExtension(Interceptor, s.config.Interceptor, audit.Interceptor)
	if err != nil {
		return err
	}
	admission.Register(e.server, admission.Config{
		Current:          s.config.Keeper.Current,
		HasExpired:       s.office.HasExpired,
		Log:              e.log,
		Key:              key,
		DocumentName:     config.DocumentName,
		ComputeDriver:    s.rememberedDriver(),
		RefresherSubject: config.RefresherSubject,
		Audience:         e.audience,
	})
	s.tasks = append(s.tasks, s.warnOfProjections)
	return nil
}

func (s *Server) documentKey() (ed25519.PrivateKey, error) {
	if key := s.config.Admission.SigningKey; key != nil {
		return key, nil
	}
	if s.config.Keeper.State() != nil {
		return s.config.Keeper.SigningKey("document")
	}
	slog.Warn("provenance tokens will not outlast this process", "hint", "give --state-dir or --document-signing-key")
	_, key, err := ed25519.GenerateKey(nil)
	return key, err
}

// rememberedDriver asks on first need, since the gateway cannot start before its interceptor has.
func (s *Server) rememberedDriver() func(context.Context) (string, error) {
	var known atomic.Pointer[string]
	known.Store(&s.config.Admission.ComputeDriver)
	return func(ctx context.Context) (string, error) {
		if driver := *known.Load(); driver != "" {
			return driver, nil
		}
		driver, err := s.computeDriver(ctx)
		if err == nil {
			known.Store(&driver)
		}
		return driver, err
	}
}

// warnOfProjections logs, for each revision, what would otherwise show only at an admission.
func (s *Server) warnOfProjections(ctx context.Context) {
	for name := s.config.Admission.DocumentName; ; {
		changed := s.config.Keeper.Changed()
		projections := s.config.Keeper.Current().Projections
		if _, err := projections.Choose("", nil, name); errors.Is(err, projection.ErrNoPolicy) {
			slog.Warn("every sandbox will be refused", "error", err, "document_name", name)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
