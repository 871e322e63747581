package middleware

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/internal/bufpool"
	"github.com/sluice/sluice/pipeline"
)

const (
	// MaxMessageBytes fits the largest body with the largest envelope.
	MaxMessageBytes = 5 << 20

	messageHeaderBytes = 5
	// headBytes of a large message are read before it queues. They hold its
	// context, which names the sandbox.
	headBytes = 8 << 10
	// chunkBytes is how much of a message is asked for at once, and so how much
	// can be held twice: in the transport's frames and in the call's buffer.
	chunkBytes = 1 << 20
	// receiveTimeout bounds how long a slow sender holds memory.
	receiveTimeout = 10 * time.Second
)

// framedStream is the part of grpc-go's transport stream that tells a message's
// length before its bytes are read. The public API has no such call.
type framedStream interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	WriteStatus(*status.Status) error
}

// refusal is the error for a message that is denied before it is decoded.
type refusal pipeline.Code

func (r refusal) Error() string { return string(r) }

var errAnswered = errors.New("the call has been answered")

// receive admits the call and reads its message. A large message first waits
// for memory, while flow control holds the rest of it at the sender.
func (s *service) receive(c *call, stream grpc.ServerStream) ([]byte, error) {
	frames := grpc.ServerTransportStreamFromContext(stream.Context()).(framedStream)
	size, err := c.readHead(frames)
	var sandboxID string
	if err == nil {
		sandboxID = peekSandboxID(*c.buffer)
	}
	admitted := s.desk.Admit(&c.Call, sandboxID)
	switch {
	case err != nil:
		return nil, cutShort(err)
	case !admitted:
		return nil, refusal(pipeline.CapacityExceeded)
	case size == len(*c.buffer):
		return *c.buffer, c.readEnd(frames)
	case size > MaxMessageBytes:
		c.Request.SandboxID = strings.Clone(sandboxID)
		return nil, refusal(pipeline.BodyTooLarge)
	case !c.Ticket.Received.Acquire(stream.Context(), size):
		return nil, refusal(pipeline.CapacityExceeded)
	}

	answered := make(chan struct{})
	timeout := time.AfterFunc(receiveTimeout, func() {
		defer close(answered)
		// Ending the stream is what wakes the reader. Errors mean it had ended already.
		_ = c.answer(stream, c.Shed())
		_ = frames.WriteStatus(status.New(codes.OK, ""))
	})
	err = c.readRest(frames, size)
	if !timeout.Stop() {
		<-answered
		return nil, errAnswered
	}
	return *c.buffer, err
}

// readHead reads a small message whole, or the head of a large one.
func (c *call) readHead(frames framedStream) (size int, err error) {
	if err := frames.ReadMessageHeader(c.header[:]); err != nil {
		return 0, err
	}
	if compressed := c.header[0] != 0; compressed {
		return 0, refusal(pipeline.InvalidRequest)
	}
	size = int(min(binary.BigEndian.Uint32(c.header[1:]), MaxMessageBytes+1))
	if size <= pipeline.SmallBodyBytes {
		c.buffer = bufpool.Get(size)
	} else {
		c.buffer = bufpool.Get(headBytes)
	}
	return size, readFull(frames, *c.buffer)
}

func (c *call) readRest(frames framedStream, size int) error {
	head := c.buffer
	c.buffer = bufpool.Get(size)
	rest := (*c.buffer)[copy(*c.buffer, *head):]
	bufpool.Put(head)
	for len(rest) > 0 {
		n := min(len(rest), chunkBytes)
		if err := readFull(frames, rest[:n]); err != nil {
			return cutShort(err)
		}
		rest = rest[n:]
	}
	return c.readEnd(frames)
}

// readEnd waits for the caller to finish, since an answer before then resets its stream.
func (c *call) readEnd(frames framedStream) error {
	switch err := frames.ReadMessageHeader(c.header[:]); {
	case err == nil:
		return refusal(pipeline.InvalidRequest) // a second message
	case errors.Is(err, io.EOF):
		return nil
	default:
		return cutShort(err)
	}
}

func readFull(frames framedStream, into []byte) error {
	data, err := frames.Read(len(into))
	data.CopyTo(into)
	data.Free()
	return err
}

// cutShort makes a refusal of a message that ends early, since its sender still listens.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return refusal(pipeline.InvalidRequest)
	}
	return err
}
