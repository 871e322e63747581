package middleware

import (
	"encoding/binary"
	"errors"
	"io"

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
)

// readFirst is readHead for the first message of a stream, which is due at once.
func (c *call) readFirst() error {
	if err := c.frames.ReadMessageHeader(c.header[:]); err != nil {
		return cutShort(err)
	}
	return c.readHead()
}

// readHead reads a small message whole, or the head of a large one.
func (c *call) readHead() error {
	if compressed := c.header[0] != 0; compressed {
		return refusal(pipeline.InvalidRequest)
	}
	c.size = int(min(binary.BigEndian.Uint32(c.header[1:]), MaxMessageBytes+1))
	wanted := c.size
	if wanted > pipeline.SmallBodyBytes {
		wanted = headBytes
	}
	data, err := c.frames.Read(wanted)
	if err != nil {
		return cutShort(err)
	}
	c.message = bufpool.Get(wanted)
	data.CopyTo(*c.message)
	data.Free()
	return c.readEnd()
}

// receive admits a message whose head has been read, and reads the rest. A large
// one first waits for memory, while flow control holds it at the sender.
func (c *call) receive(claimedSandbox string) error {
	if err := c.checkClaim(claimedSandbox); err != nil {
		return err
	}
	c.admitted = true
	switch {
	case !c.service.desk.Admit(&c.Call, c.sandbox(claimedSandbox)):
		return refusal(pipeline.CapacityExceeded)
	case c.isWhole():
		return nil
	case c.size > MaxMessageBytes:
		return refusal(pipeline.BodyTooLarge)
	case !c.Ticket.Received.Acquire(c.stream.Context(), c.size):
		return refusal(pipeline.CapacityExceeded)
	}
	return c.inTime((*call).readRest)
}

func (c *call) isWhole() bool { return c.message != nil && len(*c.message) == c.size }

func (c *call) readRest() error {
	head := c.message
	c.message = bufpool.Get(c.size)
	*c.message = append((*c.message)[:0], *head...)
	bufpool.Put(head)
	for read := len(*c.message); read < c.size; read = len(*c.message) {
		data, err := c.frames.Read(min(c.size-read, chunkBytes))
		if err != nil {
			return cutShort(err)
		}
		*c.message = (*c.message)[:read+data.CopyTo((*c.message)[read:c.size])]
		data.Free()
	}
	return c.readEnd()
}

// readEnd waits, after the last byte of an HTTP request, for its caller to finish.
// An answer before then resets the stream.
func (c *call) readEnd() error {
	if c.session != nil || !c.isWhole() {
		return nil
	}
	switch err := c.frames.ReadMessageHeader(c.header[:]); {
	case err == nil:
		return refusal(pipeline.InvalidRequest) // a second message
	case errors.Is(err, io.EOF):
		return nil
	default:
		return cutShort(err)
	}
}

// cutShort makes a refusal of a message that ends early, since its sender still listens.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return refusal(pipeline.InvalidRequest)
	}
	return err
}
