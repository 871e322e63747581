package pip

import (
	"context"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/wire/pipv1"
	"github.com/sluice/sluice/pip/piptest"
)

// repeat sends an opening and then the same text until the client hangs up.
func repeat(opening, text string, pause time.Duration) func(*net.TCPConn) {
	return func(conn *net.TCPConn) {
		for _, err := io.WriteString(conn, opening); err == nil; _, err = io.WriteString(conn, text) {
			time.Sleep(pause)
		}
	}
}

func heapInUse() int {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestABrokenProviderCostsABoundedWaitAndLeavesNothing(t *testing.T) {
	const (
		ok       = "HTTP/1.1 200 OK\r\n"
		settings = "\x00\x00\x00\x04\x00\x00\x00\x00\x00" // opens HTTP/2
		// slack is for a busy machine. TestRandomTraffic checks the deadline exactly.
		timeout, slack = 50 * ms, 3 * time.Second
	)
	hang := func(conn *net.TCPConn) { _, _ = io.Copy(io.Discard, conn) }
	reset := func(conn *net.TCPConn) { _ = conn.SetLinger(0) }
	overHTTP := func(serve func(*net.TCPConn)) string { return piptest.HTTPEntry(piptest.Raw(t, serve), "args.id") }
	overGRPC := func(serve func(*net.TCPConn)) string { return piptest.GRPCEntry(piptest.Raw(t, serve)) }
	for name, entry := range map[string]string{
		"http hangs":            overHTTP(hang),
		"https hangs":           strings.Replace(overHTTP(hang), "http://", "https://", 1),
		"http resets":           overHTTP(reset),
		"http drips":            overHTTP(repeat(ok+"Content-Length: 100000\r\n\r\n", " ", ms)),
		"http endless body":     overHTTP(repeat(ok+"\r\n", strings.Repeat(" ", 1<<16), 0)),
		"http endless chunks":   overHTTP(repeat(ok+"Transfer-Encoding: chunked\r\n\r\n", "1000\r\n"+strings.Repeat(" ", 0x1000)+"\r\n", 0)),
		"http endless headers":  overHTTP(repeat(ok, strings.Repeat("A: b\r\n", 1000), 0)),
		"http endless continue": overHTTP(repeat("", "HTTP/1.1 100 Continue\r\n\r\n", 0)),
		"grpc hangs":            overGRPC(hang),
		"grpc resets":           overGRPC(reset),
		"grpc drips":            overGRPC(repeat(settings+"\x00\x10\x00\x00\x00\x00\x00\x00\x01", "\x00", ms)),
		"grpc endless frames":   overGRPC(repeat(settings, strings.Repeat(settings, 1000), 0)),
		"grpc never answers": piptest.GRPCEntry(piptest.GRPC(t, func(ctx context.Context, _ *pipv1.GetAttributesRequest) (*pipv1.GetAttributesResponse, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})),
	} {
		t.Run(name, func(t *testing.T) {
			stage := open(t, closed+fmt.Sprintf("applies_to: [a], timeout_ms: %d, %s", timeout.Milliseconds(), entry))
			goroutines, heap := runtime.NumGoroutine(), heapInUse()
			var requests sync.WaitGroup
			for i := range 200 {
				requests.Go(func() {
					got := enrich(stage, Subject{Tool: "a", SandboxID: fmt.Sprint(i % 50)}, id(fmt.Sprint(i)))
					if got.denial == "" || got.Latency > timeout+slack {
						t.Errorf("got %v after %v", got, got.Latency)
					}
				})
				if new(Enrichment).Begin(stage, &Subject{Tool: "b"}, nil) {
					t.Error("a request that does not use the provider must wait")
				}
			}
			requests.Wait()
			// fasthttp keeps one goroutine for a while, to close idle connections.
			for deadline := time.Now().Add(30 * time.Second); runtime.NumGoroutine() > goroutines+1 || heapInUse() > heap+1<<20; time.Sleep(10 * ms) {
				if time.Now().After(deadline) {
					t.Fatalf("goroutines went from %d to %d, and the heap from %d to %d", goroutines, runtime.NumGoroutine(), heap, heapInUse())
				}
			}
		})
	}
}
