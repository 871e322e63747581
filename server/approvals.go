package server

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/sluice/sluice/internal/approval"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/server/approvals"
)

// ApprovalConfig says where approvals are kept, and who hears of them.
type ApprovalConfig struct {
	// DatabaseURL names a PostgreSQL database. Without one, approvals are kept in the state directory.
	DatabaseURL string
	WebhookURL  string
	// MaxOpen caps the open requests of one run. Zero is the default.
	MaxOpen int
}

func (s *Server) openApprovals() error {
	config, dir := s.config.Approvals, s.config.Keeper.State()
	if config.DatabaseURL == "" && dir == nil {
		if config.WebhookURL != "" {
			return errors.New("--approval-webhook-url needs --state-dir or --database-url, to keep approvals in")
		}
		return nil
	}
	storeConfig, err := s.approvalStoreConfig()
	if err != nil {
		return err
	}
	store, inUse := new(lazyStore), true
	if config.DatabaseURL != "" {
		store.open = func(ctx context.Context) (*approval.Store, error) {
			return approval.OpenPostgres(ctx, config.DatabaseURL, storeConfig)
		}
	} else {
		path := dir.ApprovalsPath()
		store.open = func(ctx context.Context) (*approval.Store, error) { return approval.OpenSQLite(ctx, path, storeConfig) }
		_, err := os.Stat(path)
		inUse = err == nil
	}
	s.office.Approvals, s.office.Stopping = store.get, s.stopping.Load
	s.tasks = append(s.tasks, store.closeAfter)
	// A store in use is opened at once, to show a fault early and to expire what is in it.
	if inUse {
		_, err = store.get(context.Background())
	}
	return err
}

func (s *Server) approvalStoreConfig() (approval.Config, error) {
	log, err := s.log(audit.Service)
	config := approval.Config{MaxOpen: s.config.Approvals.MaxOpen, Record: s.office.Recorder(log)}
	if err != nil || s.config.Approvals.WebhookURL == "" {
		return config, err
	}
	webhook, err := approvals.NewWebhook(s.config.Approvals.WebhookURL)
	if err == nil {
		config.Opened, s.tasks = webhook.Announce, append(s.tasks, webhook.Run)
	}
	return config, err
}

// lazyStore costs a server nothing until an approval is asked for.
type lazyStore struct {
	open  func(context.Context) (*approval.Store, error)
	mu    sync.Mutex
	store *approval.Store
}

func (l *lazyStore) get(ctx context.Context) (_ *approval.Store, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.store == nil {
		l.store, err = l.open(ctx)
	}
	return l.store, err
}

func (l *lazyStore) closeAfter(ctx context.Context) {
	<-ctx.Done()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.store != nil {
		l.store.Close()
	}
}
