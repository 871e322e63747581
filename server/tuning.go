package server

import (
	"os"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/keepalive"

	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/server/middleware"
)

// TransportOptions are the gRPC settings of every listener, apart from the codec
// and credentials.
func TransportOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		// A worker keeps its grown stack. Each waits for the audit log in turn, so there are many.
		grpc.NumStreamWorkers(256),
		// A stream's window is what a queued request can make the server hold. It
		// opens further once the request has its memory.
		grpc.StaticStreamWindowSize(64 << 10),
		grpc.StaticConnWindowSize(16 << 20),
		// An idle connection holds neither buffer.
		grpc.ReadBufferSize(128 << 10),
		grpc.WriteBufferSize(64 << 10),
		experimental.BufferPool(wire.Buffers{}),
		grpc.MaxRecvMsgSize(middleware.MaxMessageBytes),
		grpc.MaxConcurrentStreams(4096),
		grpc.MaxHeaderListSize(16 << 10),
		// OpenShell pings an idle connection every 10 seconds, and more often to size
		// its windows. The default policy would hang up on it.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Nanosecond, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
	}
}

// ballast is never touched, so it takes no memory, but the collector counts it as live.
var ballast []byte //nolint:unused // being there is its use

// TuneRuntime makes the garbage collector wait for more garbage. gRPC makes a few
// kilobytes a call, and with so small a heap the collector would otherwise run
// dozens of times a second. Setting GOGC or GOMEMLIMIT turns this off.
var TuneRuntime = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 48<<20)
	}
})
