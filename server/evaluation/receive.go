package evaluation

import (
	"context"
	"errors"

	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
	"github.com/sluice/sluice/server/pool"
)

// account is the name under which all large messages share the memory budget.
const account = "EvaluationService"

const errInvalid = desk.Refusal(pipeline.InvalidRequest)

// receive reads the call's one message.
func (c *call) receive(ctx context.Context, p *pool.Pool) error {
	c.frames = wire.FramesOf(ctx)
	size, err := c.frames.First()
	switch {
	case err != nil:
		return err
	case size > pipeline.MaxBodyBytes:
		return desk.Refusal(pipeline.BodyTooLarge)
	case size > pipeline.SmallBodyBytes && (!p.Admit(&c.memory, account) || !c.memory.Received.Acquire(ctx, size)):
		return desk.Refusal(pipeline.CapacityExceeded)
	}
	if c.message, err = c.frames.Read(size); err != nil {
		return err
	}
	// A caller that has gone since had asked in full, so its request is decided.
	if err := c.frames.End(); errors.Is(err, wire.ErrMalformed) {
		return err
	}
	return nil
}
