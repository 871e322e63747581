package loadtest

import (
	"context"
	"fmt"
	"slices"
	"uuid"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

// maxMessageBytes is the most that OpenShell's client receives.
const maxMessageBytes = 4_493_376

// dialOptions keep the generator cheap, since it often shares the server's cores.
var dialOptions = []grpc.DialOption{
	grpc.WithTransportCredentials(insecure.NewCredentials()),
	grpc.WithNoProxy(),
	grpc.WithDisableRetry(),
	grpc.WithIdleTimeout(0),
	grpc.WithStaticStreamWindowSize(8 << 20),
	grpc.WithStaticConnWindowSize(16 << 20),
	grpc.WithWriteBufferSize(128 << 10),
	grpc.WithDefaultCallOptions(grpc.ForceCodecV2(rawCodec{}), grpc.MaxCallRecvMsgSize(maxMessageBytes)),
}

// A Connector opens one sandbox's gRPC connection, usually through [Connect].
type Connector func(ctx context.Context, sandboxID string) (*grpc.ClientConn, error)

// Plaintext connects every sandbox to target, without TLS or a token.
func Plaintext(target string) Connector {
	return func(ctx context.Context, _ string) (*grpc.ClientConn, error) { return Connect(ctx, target) }
}

// Supervisors returns a Dialer of sandboxes that call the middleware as OpenShell
// does. It encodes each case once, for all of them to share.
func Supervisors(connect Connector, all []cases.Case) (Dialer, error) {
	tails := make([]mem.Buffer, len(all))
	for i := range all {
		tail, err := encodeTail(&all[i].Request)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", all[i].Name, err)
		}
		tails[i] = mem.SliceBuffer(tail)
	}
	return func(ctx context.Context, sandboxID string) (Sender, error) {
		conn, err := connect(ctx, sandboxID)
		if err != nil {
			return nil, err
		}
		return &supervisor{conn: conn, sandboxID: sandboxID, tails: tails}, nil
	}, nil
}

// Connect connects at once, so that no request pays for the handshake. The options
// override the generator's own, which are plaintext and a codec for [Supervisors].
func Connect(ctx context.Context, target string, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	conn, err := grpc.NewClient("passthrough:///"+target, slices.Concat(dialOptions, options)...)
	if err != nil {
		return nil, err
	}
	conn.Connect()
	for state := conn.GetState(); state != connectivity.Ready; state = conn.GetState() {
		if state == connectivity.TransientFailure {
			// The cause is told only to a call, which in this state fails unsent.
			err = conn.Invoke(ctx, middlewarev1.SupervisorMiddleware_Describe_FullMethodName, new(call), new(call))
			conn.Close()
			return nil, fmt.Errorf("cannot reach a plaintext gRPC server at %s: %w", target, err)
		}
		if !conn.WaitForStateChange(ctx, state) {
			conn.Close()
			return nil, context.Cause(ctx)
		}
	}
	return conn, nil
}

// A message is sent as a head, made afresh, and a tail that is never copied.
// Protobuf messages concatenate, and the head's fields have the lowest numbers, so
// the bytes are those of the whole message encoded in field order.

func encodeHead(sandboxID string) ([]byte, error) {
	head := middlewarev1.HttpRequestEvaluation{
		Phase:   middlewarev1.SupervisorMiddlewarePhase_SUPERVISOR_MIDDLEWARE_PHASE_PRE_CREDENTIALS,
		Context: &middlewarev1.RequestContext{RequestId: uuid.NewV4().String(), SandboxId: sandboxID},
	}
	return head.MarshalVT()
}

func encodeTail(request *cases.Request) ([]byte, error) {
	tail, err := request.Evaluation("", "")
	if err != nil {
		return nil, err
	}
	tail.Phase, tail.Context = 0, nil
	return tail.MarshalVT()
}

// supervisor is the Sender that speaks as OpenShell does.
type supervisor struct {
	conn      *grpc.ClientConn
	sandboxID string
	tails     []mem.Buffer
}

func (s *supervisor) Send(ctx context.Context, index int, read func(*middlewarev1.HttpRequestResult)) error {
	head, err := encodeHead(s.sandboxID)
	if err != nil {
		return err
	}
	c := &call{request: [2]mem.Buffer{mem.SliceBuffer(head), s.tails[index]}, reply: mem.SliceBuffer(nil)}
	err = s.conn.Invoke(ctx, middlewarev1.SupervisorMiddleware_EvaluateHttpRequest_FullMethodName, c, c)
	defer c.reply.Free()
	if err != nil {
		return err
	}
	if err := c.answer.UnmarshalVTUnsafe(c.reply.ReadOnlyData()); err != nil {
		return fmt.Errorf("undecodable answer: %w", err)
	}
	read(&c.answer)
	return nil
}

func (s *supervisor) Close() error { return s.conn.Close() }

// call is both sides of one RPC.
type call struct {
	request [2]mem.Buffer
	reply   mem.Buffer
	answer  middlewarev1.HttpRequestResult // points into reply
}

// rawCodec passes a call's bytes through as they are.
type rawCodec struct{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(v any) (mem.BufferSlice, error) { return v.(*call).request[:], nil }

func (rawCodec) Unmarshal(data mem.BufferSlice, v any) error {
	v.(*call).reply = data.MaterializeToBuffer(mem.DefaultBufferPool())
	return nil
}
