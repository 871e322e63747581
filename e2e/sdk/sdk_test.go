// Package sdk_test runs the official MCP, Anthropic and OpenAI SDKs against the
// sluice binary. It is a module of its own, so that sluice does not depend on them.
// Run npm ci here first, or the tests that need Node.js skip.
package sdk_test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sluice/sluice/e2e"
)

// stdioArgument makes this test binary an MCP server.
const stdioArgument = "serve-on-stdio"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == stdioArgument {
		_ = newGoServer().Run(context.Background(), new(mcp.StdioTransport)) // its client sees any fault
		return
	}
	e2e.Main(m)
}

// patience returns a context that ends a test which hangs.
func patience(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// node returns a command that runs a script under ts.
func node(t *testing.T, script string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("Node.js is not installed")
	}
	if _, err := os.Stat("node_modules"); err != nil {
		t.Skip("npm ci has not been run")
	}
	cmd := exec.CommandContext(patience(t), "node", append([]string{filepath.Join("ts", script)}, args...)...)
	cmd.Stderr = t.Output()
	return cmd
}

// start runs a command until the test ends, and returns its output.
func start(t *testing.T, cmd *exec.Cmd) *bufio.Scanner {
	t.Helper()
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // its context has ended by then
	return bufio.NewScanner(out)
}

// deployment is a sluice serve with its proxy on.
type deployment struct {
	*e2e.Server
	t     *testing.T
	state string
	// flags are those that a sluice mcp shares with it.
	flags []string
}

func deploy(t *testing.T, policy string) deployment {
	t.Helper()
	d := deployment{t: t, state: filepath.Join(t.TempDir(), "state")}
	bundle := e2e.Files(t, map[string]string{"policy.yaml": policy})
	d.flags = []string{"--bundle-path", bundle, "--unsigned", "--state-dir", d.state, "--audit-log-dir", t.TempDir()}
	d.Server = e2e.Start(t, e2e.Command(t.Context(), append([]string{"serve", "--proxy-addr", "127.0.0.1:0"}, d.flags...)...))
	return d
}

func (d deployment) url(server string) string { return "http://" + d.Addr("proxy") + "/" + server }

func (d deployment) run(args ...string) string {
	d.t.Helper()
	result := e2e.Run(d.t, args...)
	if result.Status != 0 {
		d.t.Fatalf("sluice %s: %s", args[0], result.Stderr)
	}
	return strings.TrimSpace(result.Stdout)
}

func (d deployment) runToken() string {
	return d.run("token", "run", "--state-dir", d.state, "--namespace", "lab", "--agent", "builder", "--version", "1")
}
