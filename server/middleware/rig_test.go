package middleware_test

import (
	"context"
	"encoding/binary"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/audit/audittest"
	"github.com/sluice/sluice/internal/wire"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/server"
	"github.com/sluice/sluice/server/desk"
	"github.com/sluice/sluice/server/metrics"
	"github.com/sluice/sluice/server/middleware"
	"github.com/sluice/sluice/server/pool"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

const (
	allow          = pb.Decision_DECISION_ALLOW
	deny           = pb.Decision_DECISION_DENY
	preCredentials = pb.SupervisorMiddlewarePhase_SUPERVISOR_MIDDLEWARE_PHASE_PRE_CREDENTIALS
)

// rig serves the middleware in memory, so that it can run on synctest's clock.
type rig struct {
	pb.SupervisorMiddlewareClient
	t        testing.TB
	policy   atomic.Pointer[compile.Snapshot]
	pool     *pool.Pool
	server   *grpc.Server
	service  *middleware.Service
	listener *bufconn.Listener
	auditDir string
	// dials counts connections, and handlers the sessions that have not yet ended.
	dials, handlers atomic.Int32
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t testing.TB, config pool.Config) *rig {
	r := &rig{t: t, pool: pool.New(config), listener: bufconn.Listen(1 << 20), auditDir: t.TempDir()}
	r.policy.Store(must(compile.ReadDir(os.DirFS("testdata/bundle"), "bundle")))
	log := must(audit.Open(r.auditDir, audit.Middleware, "test"))
	office := &desk.Office{Policy: r.policy.Load, Pool: r.pool, Metrics: metrics.New(r.policy.Load, r.pool)}
	r.server = grpc.NewServer(append(server.TransportOptions(), grpc.ForceServerCodecV2(wire.Codec()), grpc.WaitForHandlers(true),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			r.handlers.Add(1)
			defer r.handlers.Add(-1)
			return handle(service, stream)
		}))...)
	r.service = middleware.Register(r.server, office.Desk("middleware", log))
	var running sync.WaitGroup
	running.Go(func() { _ = r.server.Serve(r.listener) })
	running.Go(func() { r.service.Run(t.Context()) })
	t.Cleanup(func() {
		r.server.Stop()
		running.Wait()
		log.Close()
	})
	r.SupervisorMiddlewareClient = pb.NewSupervisorMiddlewareClient(r.connect())
	return r
}

func (r *rig) dial(ctx context.Context, _ string) (net.Conn, error) {
	r.dials.Add(1)
	return r.listener.DialContext(ctx)
}

func (r *rig) connect(options ...grpc.DialOption) *grpc.ClientConn {
	conn := must(grpc.NewClient("passthrough:///rig", append(options,
		grpc.WithContextDialer(r.dial), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(8<<20)))...))
	r.t.Cleanup(func() { conn.Close() })
	return conn
}

func (r *rig) records() []audittest.Record { return audittest.ReadDir(r.t, r.auditDir) }

// checkIdle fails unless the pool has all its memory, and all of the sandbox's tickets.
func (r *rig) checkIdle() {
	r.t.Helper()
	tickets := make([]pool.Ticket, pool.MaxInFlight)
	for i := range tickets {
		defer tickets[i].Return()
		if !r.pool.Admit(&tickets[i], "box") {
			r.t.Error("a ticket is still held")
			break
		}
	}
	if load := r.pool.Load(); load != (pool.Load{}) {
		r.t.Errorf("the pool still has %+v", load)
	}
}

// raw sends bytes as a call's body, whether or not they are gRPC messages, and
// half-closes unless it is to stall. It returns the answers, once the call has
// ended with the status OK.
func (r *rig) raw(method string, body []byte, stall bool) (answers [][]byte) {
	r.t.Helper()
	transport := &http.Transport{Protocols: new(http.Protocols), DialContext: func(ctx context.Context, _, addr string) (net.Conn, error) { return r.dial(ctx, addr) }}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		if _, err := writer.Write(body); err == nil && !stall {
			writer.Close()
		}
	}()
	request := must(http.NewRequestWithContext(r.t.Context(), http.MethodPost, "http://rig"+method, reader))
	request.Header.Set("Content-Type", "application/grpc")
	response, err := transport.RoundTrip(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	rest := must(io.ReadAll(response.Body))
	if status := response.Header.Get("Grpc-Status") + response.Trailer.Get("Grpc-Status"); status != "0" {
		r.t.Errorf("the call ended with status %q", status)
	}
	for len(rest) > 0 {
		end := 5 + binary.BigEndian.Uint32(rest[1:])
		answers, rest = append(answers, rest[5:end]), rest[end:]
	}
	return answers
}

func header(length int) []byte { return binary.BigEndian.AppendUint32([]byte{0}, uint32(length)) }

func frame(parts ...[]byte) []byte {
	message := slices.Concat(parts...)
	return append(header(len(message)), message...)
}

func encode(message proto.Message) []byte { return must(proto.Marshal(message)) }

func config(fields map[string]any) *structpb.Struct { return must(structpb.NewStruct(fields)) }

func nested(depth int) *structpb.Struct {
	config := new(structpb.Struct)
	for range depth {
		config = &structpb.Struct{Fields: map[string]*structpb.Value{"": structpb.NewStructValue(config)}}
	}
	return config
}

func evaluation(body string) *pb.HttpRequestEvaluation {
	return &pb.HttpRequestEvaluation{
		Phase: preCredentials, Context: &pb.RequestContext{RequestId: "r1", SandboxId: "box"}, Body: []byte(body),
		Target: &pb.HttpRequestTarget{Scheme: "https", Host: "api.example", Port: 443, Method: "POST", Path: "/mcp"},
	}
}

func toolCall(name string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + name + `"}}`
}

// large is a body that has to queue for memory.
var large = strings.Repeat("a ", 100<<10)
