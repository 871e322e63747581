package pipeline

import (
	"context"
	"errors"

	"github.com/sluice/sluice/internal/body"
)

// SmallBodyBytes is the size up to which a body, sent or decompressed, costs too
// little to be worth queueing.
const SmallBodyBytes = 32 << 10

// Gate bounds how much of something all decisions use at once.
type Gate interface {
	// Acquire waits for n units, and reports false if they cannot be had.
	Acquire(ctx context.Context, n int) bool
	Release(n int)
}

// Gates let a server bound the cost of large bodies. Without them nothing waits.
// Decide may return holding units, which the server takes back afterwards.
type Gates struct {
	// Workers counts the large bodies being read and scanned.
	Workers Gate
	// Decoded counts the bytes of large decompressed bodies.
	Decoded Gate
}

var errNoCapacity = errors.New("no capacity")

// read returns the code that refuses the body, if any does.
func (d *Decider) read(ctx context.Context) Code {
	if d.request.Direct != nil {
		return ""
	}
	if len(d.request.Body) > d.request.limit(MaxBodyBytes) {
		return BodyTooLarge
	}
	d.format = body.Format{}
	for _, header := range d.request.Headers {
		d.format.AddHeader(header.Name, header.Value)
	}
	switch err := d.readBody(ctx); {
	case err == nil && !d.selectsRepeatedKey():
		d.decision.IsCall, d.decision.Tool, d.decision.Arguments = d.body.IsCall, d.body.Tool, string(d.body.ArgumentsJSON)
		return ""
	case errors.Is(err, errNoCapacity):
		return CapacityExceeded
	case errors.Is(err, body.ErrTooLarge):
		return BodyTooLarge
	case errors.Is(err, body.ErrInvalidCall):
		return InvalidMCPRequest
	}
	return UnreadableBody
}

func (d *Decider) readBody(ctx context.Context) error {
	sent, limit := d.request.Body, d.request.limit(MaxDecodedBytes)
	if d.Gates == (Gates{}) {
		return d.body.Read(sent, d.format, limit)
	}
	// Only decompressing a body tells whether it is small.
	if len(sent) <= SmallBodyBytes && limit > SmallBodyBytes {
		if err := d.body.Read(sent, d.format, SmallBodyBytes); !errors.Is(err, body.ErrTooLarge) {
			return err
		}
	}
	if d.format.Compressed() {
		if !d.Decoded.Acquire(ctx, limit) {
			return errNoCapacity
		}
		defer func() { d.Decoded.Release(limit - len(d.body.Bytes)) }()
	}
	if d.holdsWorker = d.Workers.Acquire(ctx, 1); !d.holdsWorker {
		return errNoCapacity
	}
	return d.body.Read(sent, d.format, limit)
}
