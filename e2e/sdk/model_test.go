package sdk_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const modelPolicy = `
apiVersion: sluice/v1
kind: Server
metadata: {name: model}
spec: {kind: model, api: %s, url: %q}
---
apiVersion: sluice/v1
kind: ToolPolicy
metadata: {name: builder}
spec:
  definition: |
    permit (principal, action == Action::"model/server_tool", resource)
    when { resource.tool == "web_search" };
`

// provider is a stand-in's script. It sends the rest only once the client has printed the first word.
type provider struct {
	// base is what the SDK expects at the end of its base URL.
	base, path, forbidden string
	first, rest           []string
}

var providers = map[string]provider{
	"anthropic": {
		path: "/v1/messages", forbidden: "code_execution",
		first: []string{
			`{"type":"message_start","message":{"id":"m","type":"message","role":"assistant","content":[],"usage":{"input_tokens":1}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"hello"}}`,
		},
		rest: []string{
			`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"world"}}`,
			`{"type":"content_block_stop","index":0}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":2}}`,
			`{"type":"message_stop"}`,
		},
	},
	"openai": {
		base: "/v1", path: "/v1/responses", forbidden: "code_interpreter",
		first: []string{`{"type":"response.output_text.delta","delta":"hello"}`},
		rest:  []string{`{"type":"response.output_text.delta","delta":"world"}`, `{"type":"response.completed","response":{"output":[]}}`},
	},
}

func sendEvents(w http.ResponseWriter, events []string) {
	for _, data := range events {
		var event struct{ Type string }
		_ = json.Unmarshal([]byte(data), &event) // the SDK would refuse a faulty one
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event.Type, data)
	}
	w.(http.Flusher).Flush()
}

func TestModelsStream(t *testing.T) {
	for api, p := range providers {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			received, printed := make(chan string, 1), make(chan struct{})
			standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				received <- fmt.Sprintln(r.URL, r.Header, string(body))
				w.Header().Set("Content-Type", "text/event-stream")
				sendEvents(w, p.first)
				select {
				case <-printed:
					sendEvents(w, p.rest)
				case <-t.Context().Done():
				}
			}))
			t.Cleanup(standIn.Close)
			d := deploy(t, fmt.Sprintf(modelPolicy, api, standIn.URL))
			token := d.runToken()
			client := node(t, "model.ts", api, d.url("model")+p.base, token)
			output := start(t, client)
			if output.Scan(); output.Text() != "hello" {
				t.Fatalf("the first word is %q; sluice logged:\n%s", output.Text(), d.Log())
			}
			close(printed)
			if output.Scan(); output.Text() != "world" || output.Scan() || client.Wait() != nil {
				t.Errorf("the client went on with %q, and ended with %v", output.Text(), client.ProcessState)
			}
			request := <-received
			for part, wanted := range map[string]bool{p.path + " ": true, "own_tool": true, "web_search": true, p.forbidden: false, token: false} {
				if strings.Contains(request, part) != wanted {
					t.Errorf("%q should be present: %t, in %s", part, wanted, request)
				}
			}
		})
	}
}
