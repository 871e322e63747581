package proxy_test

import (
	"fmt"
	"net"
	"testing"
	"testing/fstest"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/govern/state"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/server/desk"
	"github.com/sluice/sluice/server/metrics"
	"github.com/sluice/sluice/server/pool"
	"github.com/sluice/sluice/server/proxy"
	"github.com/sluice/sluice/server/token"
)

const bundle = `
apiVersion: sluice/v1
kind: Server
metadata: {name: disk}
spec: {kind: mcp, url: "http://%s/mcp"}
---
apiVersion: sluice/v1
kind: ToolPolicy
metadata: {name: reads}
spec: {definition: 'permit (principal, action, resource == Tool::"disk/read");'}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(b *testing.B, serve func(net.Listener) error) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	b.Cleanup(func() { listener.Close() })
	go func() { _ = serve(listener) }()
	return listener.Addr().String()
}

// BenchmarkSmallCall counts the client and the Server too, neither of which allocates.
func BenchmarkSmallCall(b *testing.B) {
	const result = `{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`
	upstream := fasthttp.Server{Handler: func(ctx *fasthttp.RequestCtx) { ctx.SuccessString("application/json", result) }}
	snapshot := must(compile.ReadDir(fstest.MapFS{"policy.yaml": {Data: fmt.Appendf(nil, bundle, serve(b, upstream.Serve))}}, "bundle"))
	office := &desk.Office{Policy: func() *compile.Snapshot { return snapshot }, Pool: pool.New(pool.Config{})}
	office.Metrics = metrics.New(office.Policy, office.Pool)
	log := must(audit.Open(b.TempDir(), audit.Proxy, "test"))
	defer log.Close()
	runs := must(token.OpenRuns(must(state.Open(b.TempDir()))))
	client := fasthttp.HostClient{Addr: serve(b, proxy.New(proxy.Config{MaxBody: 1 << 20}, office.Desk("proxy", log), runs).Serve)}

	var request fasthttp.Request
	var response fasthttp.Response
	request.SetRequestURI("http://proxy/disk")
	request.Header.SetMethod("POST")
	request.Header.SetContentType("application/json")
	request.Header.Set("Authorization", "Bearer "+must(runs.Issue(token.Run{Name: "r", Namespace: "lab", Agent: "builder"}, time.Hour)))
	request.Header.Set("Mcp-Method", "tools/call")
	request.Header.Set("Mcp-Name", "read")
	request.SetBodyString(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read","arguments":{"path":"/srv/a"}}}`)
	b.ReportAllocs()
	for b.Loop() {
		if err := client.Do(&request, &response); err != nil || string(response.Body()) != result {
			b.Fatal(response.String(), err)
		}
	}
}
