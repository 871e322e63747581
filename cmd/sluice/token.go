package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
	"uuid"

	"github.com/sluice/sluice/govern/state"
	"github.com/sluice/sluice/server/token"
)

type tokenCmd struct {
	Run    tokenRunCmd    `cmd:"" help:"Print an agent run's token for the proxy."`
	Person tokenPersonCmd `cmd:"" help:"Print a person's token for the HTTP API."`
	Revoke tokenRevokeCmd `cmd:"" help:"End a token, or all of a user's or a run's."`
}

func (c *tokenCmd) Help() string {
	return `Tokens are signed with a key in the state directory. A server that uses the same directory accepts a new token, and refuses a revoked one, at once.

Example:

	sluice token person --state-dir state --user ann --role admin`
}

type tokenRunCmd struct {
	StateDir  string        `required:"" placeholder:"DIR" help:"The server's state directory."`
	Namespace string        `required:"" placeholder:"NAME" help:"The agent's namespace."`
	Agent     string        `required:"" placeholder:"NAME" help:"The agent's name."`
	Version   int64         `required:"" placeholder:"N" help:"The agent's version."`
	Act       string        `placeholder:"WHO" help:"Who started the run, such as user:ann."`
	Name      string        `name:"run" placeholder:"NAME" help:"The run's name. The default is a new one."`
	TTL       time.Duration `name:"ttl" default:"24h" placeholder:"DURATION" help:"How long the token lasts (${default})."`
}

func (c *tokenRunCmd) Help() string {
	return `Prints the token and nothing else.

Example:

	sluice token run --state-dir state --namespace lab --agent builder --version 3`
}

func (c *tokenRunCmd) Run() error {
	if c.Namespace == "" || c.Agent == "" || c.Version < 0 || c.TTL < time.Second {
		return usageError{errors.New("a token needs a --namespace, an --agent, a --version of at least 0 and a --ttl of at least 1s")}
	}
	dir, err := state.Open(c.StateDir)
	if err != nil {
		return usageError{err}
	}
	runs, err := token.OpenRuns(dir)
	if err != nil {
		return err
	}
	name := cmp.Or(c.Name, "run-"+uuid.New().String())
	return printToken(runs.Issue(token.Run{Name: name, Namespace: c.Namespace, Agent: c.Agent, Version: c.Version, Act: c.Act}, c.TTL))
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
	dir, err := state.Open(c.StateDir)
	if err != nil {
		return usageError{err}
	}
	people, err := token.OpenPeople(dir)
	if err != nil {
		return err
	}
	return printToken(people.Issue(token.Person{User: c.User, Role: c.Role, Namespace: c.Namespace}, c.TTL))
}

func printToken(issued string, err error) error {
	if err == nil {
		fmt.Println(issued)
	}
	return err
}

type tokenRevokeCmd struct {
	StateDir string `required:"" placeholder:"DIR" help:"The server's state directory."`
	Token    string `arg:"" optional:"" help:"The token to end."`
	User     string `placeholder:"NAME" help:"End every token that this user has been given so far."`
	RunName  string `name:"run" placeholder:"NAME" help:"End every token that this run has been given so far."`
}

func (c *tokenRevokeCmd) Help() string {
	return `Example:

	sluice token revoke --state-dir state "$TOKEN"
	sluice token revoke --state-dir state --user ann`
}

func (c *tokenRevokeCmd) Run() error {
	if given := slices.DeleteFunc([]string{c.Token, c.User, c.RunName}, func(s string) bool { return s == "" }); len(given) != 1 {
		return usageError{errors.New("give one of a token, --user and --run")}
	}
	// In a new directory, made from a mistyped path, this would revoke nothing.
	if _, err := os.Stat(c.StateDir); err != nil {
		return usageError{err}
	}
	switch dir, err := state.Open(c.StateDir); {
	case err != nil:
		return usageError{err}
	case c.User != "":
		return token.RevokeUser(dir, c.User)
	case c.RunName != "":
		return token.RevokeRun(dir, c.RunName)
	default:
		return token.Revoke(dir, c.Token)
	}
}
