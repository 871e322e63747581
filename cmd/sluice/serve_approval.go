package main

import (
	"errors"
	"fmt"

	"github.com/alecthomas/kong"

	"github.com/sluice/sluice/internal/credfile"
	"github.com/sluice/sluice/server"
)

type approvalFlags struct {
	DatabaseURL        string `name:"database-url" placeholder:"URL" help:"A PostgreSQL database to keep approvals in, in place of the state directory. Set it by its variable, which other users cannot see."`
	DatabaseURLFile    string `name:"database-url-file" placeholder:"FILE" help:"A file that holds that URL."`
	ApprovalWebhookURL string `name:"approval-webhook-url" placeholder:"URL" help:"Where to post each new approval, without its arguments."`
	MaxOpenApprovals   int    `default:"100" placeholder:"N" help:"How many of one run's requests may be pending, or approved and unused (${default})."`

	stateDir string
}

// AfterApply is called by kong. It notes the state directory, whose flag is in another group.
func (f *approvalFlags) AfterApply(ctx *kong.Context) error { //nolint:unparam // kong requires the result
	for _, flag := range ctx.Flags() {
		if flag.Name == "state-dir" {
			f.stateDir = flag.Target.String()
		}
	}
	return nil
}

func (f *approvalFlags) apply(config *server.Config) (err error) {
	config.Approvals = server.ApprovalConfig{
		DatabaseURL: f.DatabaseURL, StateDir: f.stateDir, WebhookURL: f.ApprovalWebhookURL, MaxOpen: f.MaxOpenApprovals,
	}
	switch {
	case f.MaxOpenApprovals < 1:
		return errors.New("--max-open-approvals must be at least 1")
	case f.DatabaseURL != "" && f.DatabaseURLFile != "":
		return errors.New("give only one of --database-url and --database-url-file")
	case f.ApprovalWebhookURL != "" && f.stateDir+f.DatabaseURL+f.DatabaseURLFile == "":
		return errors.New("--approval-webhook-url needs --state-dir or --database-url, to keep approvals in")
	case f.DatabaseURLFile != "":
		if config.Approvals.DatabaseURL, err = credfile.ReadToken(f.DatabaseURLFile); err != nil {
			return fmt.Errorf("--database-url-file: %w", err)
		}
	}
	return nil
}
