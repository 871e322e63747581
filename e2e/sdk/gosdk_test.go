package sdk_test

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type arguments struct {
	Path string `json:"path"`
}

// newGoServer is the twin of ts/server.ts.
func newGoServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "go", Version: "1"}, nil)
	var mu sync.Mutex
	var ran []string
	for _, name := range []string{"deploy", "read", "wipe"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, arguments) (*mcp.CallToolResult, any, error) {
			mu.Lock()
			defer mu.Unlock()
			ran = append(ran, name)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strings.Join(ran, " ")}}}, nil, nil
		})
	}
	return server
}

// bearer adds a token to each request.
type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(request)
}

// runGoClient is the twin of ts/client.ts.
func runGoClient(ctx context.Context, e errand) (string, error) {
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: e.URL, HTTPClient: &http.Client{Transport: bearer(e.Token)}}
	if e.Command != nil {
		transport = &mcp.CommandTransport{Command: exec.CommandContext(ctx, e.Command[0], e.Command[1:]...)}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "go", Version: "1"}, nil)
	session, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: e.Revision})
	if err != nil {
		return "", err
	}
	defer session.Close()
	story := "revision: " + session.InitializeResult().ProtocolVersion + "\ntools:"
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return story, err
		}
		story += " " + tool.Name
	}
	for _, c := range e.Calls {
		params := &mcp.CallToolParams{Name: c.Tool, Arguments: arguments{c.Path}}
		if c.Progress {
			params.SetProgressToken(c.Path)
		}
		result, err := session.CallTool(ctx, params)
		if err != nil {
			return story, err
		}
		outcome := "ran"
		if result.IsError {
			outcome = "refused"
		}
		story += fmt.Sprintf("\n%s: %s", outcome, result.Content[0].(*mcp.TextContent).Text)
	}
	return story + "\n", nil
}
