// Sluice is a policy decision server for AI agents. It decides allow, deny or
// rewrite for each tool call and HTTP request from signed Cedar policy, and
// records why.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/sluice/sluice/internal/version"
)

type commands struct {
	Demo      demoCmd      `cmd:"" help:"Serve a starter bundle and show what it decides."`
	Serve     serveCmd     `cmd:"" help:"Decide requests by a bundle."`
	Keygen    keygenCmd    `cmd:"" help:"Make a key to sign bundles with."`
	Sign      signCmd      `cmd:"" help:"Compile a bundle and sign it."`
	Verify    verifyCmd    `cmd:"" help:"Check a signed bundle as a server would."`
	Token     tokenCmd     `cmd:"" help:"Issue and revoke tokens."`
	MCP       mcpCmd       `cmd:"" name:"mcp" help:"Govern an MCP server that runs on stdio."`
	Approvals approvalsCmd `cmd:"" help:"List, approve and reject the calls that wait for a person."`
	Audit     auditCmd     `cmd:"" help:"Search and follow the audit log."`
	Loadtest  loadtestCmd  `cmd:"" help:"Measure a server's throughput and latency."`
	// A flag here would be every command's, and some have a --version for the agent's.
	Version versionCmd `cmd:"" help:"Print the version."`
}

type versionCmd struct{}

func (versionCmd) Run() error {
	_, err := fmt.Println("sluice", version.String())
	return err
}

// Exit statuses, apart from 0.
const (
	exitFailed   = 1
	exitBadUsage = 2
)

// usageError is bad usage or a bundle that does not load.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills

	parser := kong.Must(new(commands),
		kong.Name("sluice"),
		kong.Description("A policy decision server for AI agents. Start with: sluice demo"),
		kong.DefaultEnvars("SLUICE"),
		kong.PostBuild(readAPFVariables),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
	)
	if slices.Equal(args, []string{"--version"}) {
		args = []string{"version"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		report(fmt.Errorf("%w\nhint: see sluice --help, or sluice COMMAND --help", err))
		return exitBadUsage
	}
	err = command.Run()
	if err == nil {
		return 0
	}
	report(err)
	if _, bad := errors.AsType[usageError](err); bad {
		return exitBadUsage
	}
	return exitFailed
}

func report(err error) {
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(os.Stderr, "sluice:", strings.TrimSuffix(line, "\n"))
	}
}

// readAPFVariables lets each flag with an apf tag also be set as in APF: by APF_
// and the tag's value or, if that is empty, the flag's name.
func readAPFVariables(k *kong.Kong) error {
	return kong.Visit(k.Model, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok && flag.Tag.Has("apf") {
			name := cmp.Or(flag.Tag.Get("apf"), strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")))
			flag.Envs = append(flag.Envs, "APF_"+name)
			flag.Tag.Envs = flag.Envs
		}
		return next(nil)
	})
}
