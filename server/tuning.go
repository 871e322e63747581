package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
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

// TuneRuntime paces the garbage collector. gRPC makes a few kilobytes a call, so with
// a small heap it would run dozens of times a second, while a heap full of large bodies
// would double. Setting GOGC or GOMEMLIMIT turns this off.
var TuneRuntime = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		pace(struct{}{})
	}
})

// pace runs after each collection. What one costs depends on the memory that holds
// pointers, so only that earns more garbage. Bodies earn none, or the idle ones in
// pools would put off the very collections that free them.
func pace(struct{}) {
	const (
		leastGarbage = 48 << 20
		leastLive    = 4 << 20 // the runtime never reckons with less
		leastLimit   = 320 << 20
	)
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live := max(samples[0].Value.Uint64()+samples[1].Value.Uint64(), leastLive)
	garbage := leastGarbage + min(samples[2].Value.Uint64(), live)
	debug.SetGCPercent(max(10, int(100*garbage/live)))
	// The percentage is too high after a burst of large bodies, until this runs again.
	debug.SetMemoryLimit(int64(max(leastLimit, live+2*garbage)))
	runtime.AddCleanup(new([32]byte), pace, struct{}{})
}
