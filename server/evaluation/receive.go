package evaluation

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
	"github.com/sluice/sluice/server/pool"
)

// account is the name under which all large messages share the memory budget.
const account = "EvaluationService"

// patience is how long a large message may hold its memory while it arrives.
const patience = 5 * time.Second

const (
	errInvalid  = desk.Refusal(pipeline.InvalidRequest)
	errCapacity = desk.Refusal(pipeline.CapacityExceeded)
)

// receive reads the call's one message.
func (c *call) receive(ctx context.Context, p *pool.Pool) error {
	c.frames = wire.FramesOf(ctx)
	size, err := c.frames.First()
	switch {
	case err != nil:
		return err
	case size <= pipeline.SmallBodyBytes:
		c.message, err = readToEnd(&c.frames, size)
	case size > pipeline.MaxBodyBytes:
		return desk.Refusal(pipeline.BodyTooLarge)
	case !p.Admit(&c.memory, account) || !c.memory.Received.Acquire(ctx, size):
		return errCapacity
	default:
		c.message, err = readInTime(c.frames, size)
	}
	return err
}

func readToEnd(frames *wire.Frames, size int) (*[]byte, error) {
	message, err := frames.Read(size)
	// A caller that has gone since had asked in full, so its request is decided.
	if err == nil && errors.Is(frames.End(), wire.ErrMalformed) {
		err = wire.ErrMalformed
	}
	return message, err
}

// readInTime gives up on a sender that stalls. The reader that it leaves behind
// shares nothing with the call, and wakes when the answer ends the stream.
func readInTime(frames wire.Frames, size int) (*[]byte, error) {
	var message *[]byte
	done := make(chan error, 1)
	go func() {
		var err error
		message, err = readToEnd(&frames, size)
		done <- err
	}()
	select {
	case err := <-done:
		return message, err
	case <-time.After(patience):
		return nil, errCapacity
	}
}
