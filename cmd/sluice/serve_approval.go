package main

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/credfile"
	"github.com/sluice/sluice/server"
)

type approvalFlags struct {
	DatabaseURL        string `name:"database-url" placeholder:"URL" help:"A PostgreSQL database to keep approvals in, in place of the state directory. Set it by its variable, which other users cannot see."`
	DatabaseURLFile    string `name:"database-url-file" placeholder:"FILE" help:"A file that holds that URL."`
	ApprovalWebhookURL string `name:"approval-webhook-url" placeholder:"URL" help:"Where to post each new approval, without its arguments."`
	MaxOpenApprovals   int    `default:"100" placeholder:"N" help:"How many of one run's requests may be pending, or approved and unused (${default})."`
}

func (f *approvalFlags) apply(config *server.Config) (err error) {
	config.Approvals = server.ApprovalConfig{
		DatabaseURL: f.DatabaseURL, WebhookURL: f.ApprovalWebhookURL, MaxOpen: f.MaxOpenApprovals,
	}
	switch {
	case f.MaxOpenApprovals < 1:
		return errors.New("--max-open-approvals must be at least 1")
	case f.DatabaseURL != "" && f.DatabaseURLFile != "":
		return errors.New("give only one of --database-url and --database-url-file")
	case f.DatabaseURLFile != "":
		if config.Approvals.DatabaseURL, err = credfile.ReadToken(f.DatabaseURLFile); err != nil {
			return fmt.Errorf("--database-url-file: %w", err)
		}
	}
	return nil
}
