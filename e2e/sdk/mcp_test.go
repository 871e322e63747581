package sdk_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sluice/sluice/e2e"
)

const toolPolicy = `
apiVersion: sluice/v1
kind: Server
metadata: {name: files}
spec: {kind: mcp, %s}
---
apiVersion: sluice/v1
kind: ToolPolicy
metadata: {name: builder}
spec:
  definition: |
    permit (principal, action, resource == Tool::"files/read");

    @id("ask") @approval("role:admin")
    permit (principal, action, resource == Tool::"files/deploy");

    @id("stay-in-srv") @reason("only /srv is open")
    forbid (principal, action, resource)
    when { context.args has path && !(context.args.path like "/srv/*") };
`

// errand is what a client is to do, and where: at the URL, or else through the command.
type errand struct {
	Revision string   `json:"revision"`
	URL      string   `json:"url"`
	Token    string   `json:"token"`
	Command  []string `json:"command"`
	Calls    []call   `json:"calls"`
}

type call struct {
	Tool     string `json:"tool"`
	Path     string `json:"path"`
	Progress bool   `json:"progress"`
}

const withSessions, stateless = "2025-11-25", "2026-07-28"

var calls = []call{
	{Tool: "read", Path: "/srv/a"},
	{Tool: "read", Path: "/etc/a"},
	{Tool: "wipe", Path: "/srv/a"},
	{Tool: "deploy", Path: "/srv/good", Progress: true},
	{Tool: "deploy", Path: "/srv/bad"},
	{Tool: "deploy", Path: "/srv/good"},
}

// story is what a client prints. A tool answers with all that have run.
const story = `^revision: %s
tools: deploy read
ran: read
refused: .*only /srv is open \(stay-in-srv\).*
refused: .*no policy permits it.*
ran: read deploy
refused: .*rejected.*
ran: read deploy deploy
$`

func TestMCP(t *testing.T) {
	for _, client := range []string{"go", "typescript"} {
		for _, server := range []string{"go", "typescript"} {
			for _, transport := range []string{"http", "stdio"} {
				for _, revision := range []string{withSessions, stateless} {
					t.Run(strings.Join([]string{client, "to", server, transport, revision}, "-"), func(t *testing.T) {
						t.Parallel()
						testMCP(t, client, server, transport, revision)
					})
				}
			}
		}
	}
}

func testMCP(t *testing.T, client, server, transport, revision string) {
	e := errand{Revision: revision, Calls: calls}
	var d deployment
	if transport == "http" {
		d = deploy(t, fmt.Sprintf(toolPolicy, fmt.Sprintf("url: %q", serveHTTP(t, server, revision))))
		e.URL, e.Token = d.url("files"), d.runToken()
	} else {
		command := []string{os.Args[0], stdioArgument}
		if server == "typescript" {
			command = node(t, "server.ts").Args
		}
		d = deploy(t, fmt.Sprintf(toolPolicy, ""))
		e.Command = slices.Concat(e2e.Command(t.Context(), "mcp", "--server", "files").Args, d.flags, []string{"--"}, command)
	}
	runClient := newClient(t, client, e)
	var got string
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		got, err = runClient()
	}()
	decided := d.decideApprovals(done)
	if err != nil || decided != 3 || !regexp.MustCompile(fmt.Sprintf(story, revision)).MatchString(got) {
		t.Errorf("after %d approvals, the client had %v:\n%s\nsluice logged:\n%s", decided, err, got, d.Log())
	}
}

func newClient(t *testing.T, sdk string, e errand) func() (string, error) {
	if sdk == "go" {
		ctx := patience(t)
		return func() (string, error) { return runGoClient(ctx, e) }
	}
	encoded, _ := json.Marshal(e)
	cmd := node(t, "client.ts", string(encoded))
	return func() (string, error) {
		output, err := cmd.Output()
		return string(output), err
	}
}

// serveHTTP returns the URL of a new server.
func serveHTTP(t *testing.T, sdk, revision string) string {
	if sdk == "typescript" {
		output := start(t, node(t, "server.ts", "http"))
		output.Scan()
		return output.Text() + "/mcp"
	}
	server := newGoServer()
	options := &mcp.StreamableHTTPOptions{Stateless: revision == stateless}
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options))
	t.Cleanup(listener.Close)
	return listener.URL + "/mcp"
}

// decideApprovals is the person who approves what is good and rejects the rest,
// until done is closed. It returns how many there were.
func (d deployment) decideApprovals(done <-chan struct{}) (decided int) {
	token := d.run("token", "person", "--state-dir", d.state, "--user", "ann", "--role", "admin")
	command := []string{"approvals", "--url", "http://" + d.Addr("http"), "--token", token}
	for {
		select {
		case <-done:
			return decided
		case <-time.After(100 * time.Millisecond):
		}
		var pending []struct{ ID string }
		listing := d.run(append(command, "list", "--json")...)
		if err := json.Unmarshal([]byte(listing), &pending); err != nil {
			d.t.Fatal(err)
		}
		for _, approval := range pending {
			verb := "reject"
			if strings.Contains(listing, "/srv/good") {
				verb = "approve"
			}
			d.run(append(command, verb, approval.ID)...)
			decided++
		}
	}
}
