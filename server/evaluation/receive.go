package evaluation

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"github.com/sluice/sluice/internal/bufpool"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/pool"
)

const (
	messageHeaderBytes = 5
	// account is the name under which all large messages share the memory budget.
	account = "EvaluationService"
)

// refusal is the error for a request that is denied without consulting policy.
type refusal pipeline.Code

func (r refusal) Error() string { return string(r) }

const errInvalid = refusal(pipeline.InvalidRequest)

// frames is the part of grpc-go's transport stream that tells a message's length
// before its bytes are read.
type frames interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
}

// receive reads the call's one message.
func (c *call) receive(ctx context.Context, p *pool.Pool) error {
	stream := grpc.ServerTransportStreamFromContext(ctx).(frames)
	if err := stream.ReadMessageHeader(c.header[:]); err != nil {
		return endedEarly(err)
	}
	size := int(binary.BigEndian.Uint32(c.header[1:]))
	switch compressed := c.header[0] != 0; {
	case compressed:
		return errInvalid
	case size > pipeline.MaxBodyBytes:
		return refusal(pipeline.BodyTooLarge)
	case size > pipeline.SmallBodyBytes && (!p.Admit(&c.memory, account) || !c.memory.Received.Acquire(ctx, size)):
		return refusal(pipeline.CapacityExceeded)
	}
	data, err := stream.Read(size)
	if err != nil {
		return endedEarly(err)
	}
	c.message = bufpool.Get(size)
	data.CopyTo(*c.message)
	data.Free()
	// An answer before the caller has finished would reset its stream. Any error
	// here comes after a whole request, which is therefore decided.
	if stream.ReadMessageHeader(c.header[:]) == nil {
		return errInvalid // a second message
	}
	return nil
}

// endedEarly tells a caller that sent too little, and still listens, from one that has gone.
func endedEarly(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errInvalid
	}
	return err
}
