package pip

import (
	"context"
	"net"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// channel keeps one connection to a grpc provider. One that has failed is replaced
// at the next lookup, where gRPC itself would back off or go on trusting it.
type channel struct {
	address     string
	socket      *socket // nil on a network
	credentials credentials.TransportCredentials

	mu      sync.Mutex
	current *connection
}

type connection struct {
	*grpc.ClientConn
	// users counts the lookups on it, and the channel while it is current.
	users int
	// refusal is why the socket failed its checks, if it did.
	refusal atomic.Pointer[answer]
}

// acquire returns a connection, which must be released.
func (c *channel) acquire() (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil {
		conn := &connection{users: 1}
		var err error
		conn.ClientConn, err = grpc.NewClient("passthrough:///"+c.address,
			grpc.WithTransportCredentials(c.credentials),
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return c.dial(ctx, conn) }),
			grpc.WithMaxHeaderListSize(maxHeaderBytes),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes)),
		)
		if err != nil {
			return nil, err
		}
		c.current = conn
	}
	c.current.users++
	return c.current, nil
}

func (c *channel) dial(ctx context.Context, owner *connection) (net.Conn, error) {
	if c.socket == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", c.address)
	}
	conn, refusal := c.socket.dial(ctx)
	if owner.refusal.Store(refusal); refusal != nil {
		return nil, refusal.cause
	}
	return conn, nil
}

func (c *channel) release(conn *connection) {
	c.mu.Lock()
	conn.users--
	unused := conn.users == 0
	c.mu.Unlock()
	if unused {
		go conn.Close() // which can wait for a peer that does not read
	}
}

// retire keeps new lookups off a connection. Those on it already may finish.
func (c *channel) retire(conn *connection) {
	c.mu.Lock()
	wasCurrent := c.current == conn
	if wasCurrent {
		c.current = nil
	}
	c.mu.Unlock()
	if wasCurrent {
		c.release(conn)
	}
}

func (c *channel) close() {
	c.mu.Lock()
	conn := c.current
	c.mu.Unlock()
	if conn != nil {
		c.retire(conn)
	}
}
