package middleware

import (
	"github.com/sluice/sluice/internal/bufpool"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
)

const (
	// MaxMessageBytes fits the largest body with the largest envelope.
	MaxMessageBytes = 5 << 20

	// headBytes of a large message are read before it queues. They hold its
	// context, which names the sandbox.
	headBytes = 8 << 10
	// chunkBytes is how much of a message is asked for at once, and so how much
	// can be held twice: in the transport's frames and in the call's buffer.
	chunkBytes = 1 << 20
)

// readFirst is readHead for the first message of a stream, which is due at once.
func (c *call) readFirst() (err error) {
	if c.size, err = c.frames.First(); err != nil {
		return err
	}
	return c.readHead()
}

// readHead reads a small message whole, or the head of a large one.
func (c *call) readHead() (err error) {
	wanted := c.size
	if wanted > pipeline.SmallBodyBytes {
		wanted = headBytes
	}
	if c.message, err = c.frames.Read(wanted); err != nil {
		return err
	}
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
		return desk.Refusal(pipeline.CapacityExceeded)
	case c.isWhole():
		return nil
	case c.size > MaxMessageBytes:
		return desk.Refusal(pipeline.BodyTooLarge)
	case !c.Ticket.Received.Acquire(c.stream.Context(), c.size):
		return desk.Refusal(pipeline.CapacityExceeded)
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
		next := (*c.message)[:min(c.size, read+chunkBytes)]
		if err := c.frames.Fill(next[read:]); err != nil {
			return err
		}
		*c.message = next
	}
	return c.readEnd()
}

// readEnd waits, after the last byte of an HTTP request, for its caller to finish.
func (c *call) readEnd() error {
	if c.session != nil || c.inResponse || !c.isWhole() {
		return nil
	}
	return c.frames.End()
}
