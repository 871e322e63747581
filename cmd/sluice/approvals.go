package main

import (
	"fmt"
	"os"

	"github.com/sluice/sluice/server/approvals"
)

type approvalsCmd struct {
	URL   string `name:"url" required:"" placeholder:"URL" help:"The server's --http-addr, as a URL."`
	Token string `required:"" placeholder:"TOKEN" help:"From sluice token person. Set it by its variable, which other users cannot see."`
	JSON  bool   `name:"json" help:"Print JSON."`

	List    approvalsListCmd    `cmd:"" help:"List the pending approvals, oldest first."`
	Show    approvalsShowCmd    `cmd:"" help:"Show one approval, with all of its arguments."`
	Approve approvalsApproveCmd `cmd:"" help:"Let a request run, once."`
	Reject  approvalsRejectCmd  `cmd:"" help:"Refuse a request."`
}

func (c *approvalsCmd) Help() string {
	return `Example:

	export SLUICE_TOKEN=$(sluice token person --state-dir state --user ann --role admin)
	sluice approvals list --url http://127.0.0.1:9090`
}

func (c *approvalsCmd) client() (*approvals.Client, error) {
	client, err := approvals.NewClient(c.URL, c.Token)
	if err != nil {
		return nil, usageError{fmt.Errorf("--url: %w", err)}
	}
	return client, nil
}

// one prints the approval that a call of the API returns.
func (c *approvalsCmd) one(call func(*approvals.Client, string) (approvals.View, error), id string) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	switch view, err := call(client, id); {
	case err != nil:
		return err
	case c.JSON:
		return approvals.PrintJSON(os.Stdout, view)
	default:
		return approvals.Print(os.Stdout, view)
	}
}

type approvalsListCmd struct{}

func (approvalsListCmd) Help() string {
	return `Example:

	sluice approvals list --json --url http://127.0.0.1:9090 --token "$TOKEN"`
}

func (approvalsListCmd) Run(c *approvalsCmd) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	switch views, err := client.List(); {
	case err != nil:
		return err
	case c.JSON:
		return approvals.PrintJSON(os.Stdout, views)
	case len(views) == 0:
		fmt.Fprintln(os.Stderr, "sluice: no approval is pending")
		return nil
	default:
		return approvals.Print(os.Stdout, views...)
	}
}

type approvalID struct {
	ID string `arg:"" help:"The approval's id, as listed."`
}

func approvalExample(verb string) string {
	return "Example:\n\n\tsluice approvals " + verb + ` "$ID" --url http://127.0.0.1:9090 --token "$TOKEN"`
}

type (
	approvalsShowCmd    approvalID
	approvalsApproveCmd approvalID
	approvalsRejectCmd  approvalID
)

func (a *approvalsShowCmd) Help() string    { return approvalExample("show") }
func (a *approvalsApproveCmd) Help() string { return approvalExample("approve") }
func (a *approvalsRejectCmd) Help() string  { return approvalExample("reject") }

func (a *approvalsShowCmd) Run(c *approvalsCmd) error { return c.one((*approvals.Client).Get, a.ID) }

func (a *approvalsApproveCmd) Run(c *approvalsCmd) error {
	return c.one((*approvals.Client).Approve, a.ID)
}

func (a *approvalsRejectCmd) Run(c *approvalsCmd) error {
	return c.one((*approvals.Client).Reject, a.ID)
}
