package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sluice/sluice/govern/state"
	"github.com/sluice/sluice/server/token"
)

type tokenCmd struct {
	Person tokenPersonCmd `cmd:"" help:"Print a person's token for the HTTP API."`
	Revoke tokenRevokeCmd `cmd:"" help:"End a token, or all of a user's."`
}

func (c *tokenCmd) Help() string {
	return `Tokens are signed with a key in the state directory. A server that uses the same directory accepts a new token, and refuses a revoked one, at once.

Example:

	sluice token person --state-dir state --user ann --role admin`
}

type tokenPersonCmd struct {
	StateDir  string        `required:"" placeholder:"DIR" help:"The server's state directory."`
	User      string        `required:"" placeholder:"NAME" help:"Who the bearer is, for the audit log."`
	Role      string        `required:"" placeholder:"ROLE" help:"The bearer's role. An admin may refresh the bundle."`
	Namespace string        `placeholder:"NAME" help:"Where the role holds. The default is everywhere."`
	TTL       time.Duration `name:"ttl" default:"24h" placeholder:"DURATION" help:"How long the token lasts (${default})."`
}

func (c *tokenPersonCmd) Help() string {
	return `Prints the token and nothing else.

Example:

	sluice token person --state-dir state --user ann --role admin --ttl 1h`
}

func (c *tokenPersonCmd) Run() error {
	if c.User == "" || c.Role == "" || c.TTL < time.Second {
		return usageError{errors.New("a token needs a --user, a --role and a --ttl of at least 1s")}
	}
	people, err := openPeople(c.StateDir)
	if err != nil {
		return err
	}
	issued, err := people.Issue(token.Person{User: c.User, Role: c.Role, Namespace: c.Namespace}, c.TTL)
	if err == nil {
		fmt.Println(issued)
	}
	return err
}

type tokenRevokeCmd struct {
	StateDir string `required:"" placeholder:"DIR" help:"The server's state directory."`
	Token    string `arg:"" optional:"" help:"The token to end."`
	User     string `placeholder:"NAME" help:"End every token that this user has been given so far."`
}

func (c *tokenRevokeCmd) Help() string {
	return `Example:

	sluice token revoke --state-dir state "$TOKEN"
	sluice token revoke --state-dir state --user ann`
}

func (c *tokenRevokeCmd) Run() error {
	if (c.Token == "") == (c.User == "") {
		return usageError{errors.New("give a token or --user")}
	}
	// In a new directory, made from a mistyped path, this would revoke nothing.
	if _, err := os.Stat(c.StateDir); err != nil {
		return usageError{err}
	}
	people, err := openPeople(c.StateDir)
	switch {
	case err != nil:
		return err
	case c.User != "":
		return people.RevokeUser(c.User)
	}
	return people.Revoke(c.Token)
}

func openPeople(stateDir string) (*token.People, error) {
	dir, err := state.Open(stateDir)
	if err != nil {
		return nil, usageError{err}
	}
	return token.OpenPeople(dir)
}
