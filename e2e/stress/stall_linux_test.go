package stress

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/e2e"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
)

// stallingConn sends so many bytes and loses the rest.
type stallingConn struct {
	net.Conn
	left    int
	stalled *atomic.Int64
}

func (c *stallingConn) Write(p []byte) (int, error) {
	if c.left == 0 {
		return len(p), nil
	}
	n, err := c.Conn.Write(p[:min(len(p), c.left)])
	if c.left -= n; c.left == 0 {
		c.stalled.Add(1)
	}
	return len(p), err
}

func TestStalledAndAbandonedCalls(t *testing.T) {
	s := serve(t)
	body := bytes.Repeat([]byte("a "), 2*mib-4096)
	var stalled atomic.Int64
	var calls sync.WaitGroup
	var conns []*grpc.ClientConn
	start := time.Now()
	for _, sandbox := range crowd() {
		slow, silent := s.dial(grpc.WithContextDialer(func(_ context.Context, addr string) (net.Conn, error) {
			conn, err := net.Dial("tcp", addr)
			return &stallingConn{conn, 3 * mib, &stalled}, err
		})), s.dial()
		conns = append(conns, slow, silent)
		calls.Go(func() { checkEnded(t, evaluate(t.Context(), slow, sandbox, "identity", body)) })
		for range 100 {
			calls.Go(func() { checkEnded(t, staySilent(t.Context(), silent)) })
		}
	}
	if *full {
		calls.Wait()
		t.Logf("the server ended them all in %v", time.Since(start).Round(time.Millisecond))
	}
	e2e.Eventually(t, "every sender to stall", func() bool { return stalled.Load() >= int64(len(crowd())) })
	for _, conn := range conns {
		conn.Close()
	}
	calls.Wait()

	// Each sandbox has its share of memory back.
	conn := s.dial()
	for _, sandbox := range crowd() {
		if got := evaluate(t.Context(), conn, sandbox, "identity", body); got != "allow" {
			t.Errorf("afterwards, %s got %s", sandbox, got)
		}
	}
}

// checkEnded checks the outcome of a call that was never sent whole.
func checkEnded(t *testing.T, got string) {
	if got == "allow" || *full && got != "capacity_exceeded" {
		t.Errorf("a stalled call got %s", got)
	}
}

// staySilent opens a call and sends nothing.
func staySilent(ctx context.Context, conn *grpc.ClientConn) string {
	var result pb.HttpRequestResult
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, pb.SupervisorMiddleware_EvaluateHttpRequest_FullMethodName)
	if err == nil {
		err = stream.RecvMsg(&result)
	}
	return outcome(&result, err)
}
