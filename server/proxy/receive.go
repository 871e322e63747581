package proxy

import (
	"errors"
	"io"

	"github.com/sluice/sluice/internal/bufpool"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
)

var errTooLarge = errors.New("the body is over the limit")

// buffer gathers a body in pooled memory. The zero buffer is empty.
type buffer struct {
	memory *[]byte
	size   int
}

func (b *buffer) bytes() []byte {
	if b.memory == nil {
		return nil
	}
	return (*b.memory)[:b.size]
}

// fill reads a stream to its end, or returns errTooLarge once it holds more than
// limit bytes, and can then be called again. It expects length bytes, unless that is negative.
func (b *buffer) fill(stream io.Reader, length, limit int) error {
	const firstGuess = 4 << 10
	for b.size <= limit {
		if b.memory == nil || b.size == len(*b.memory) {
			larger := bufpool.Get(min(max(length, 4*b.size, firstGuess), limit) + 1)
			size := copy(*larger, b.bytes())
			b.free()
			b.memory, b.size = larger, size
		}
		n, err := stream.Read((*b.memory)[b.size:])
		if b.size += n; b.size <= limit && err != nil {
			if err == io.EOF { // a wrapped one is a connection that broke
				return nil
			}
			return err
		}
	}
	return errTooLarge
}

func (b *buffer) free() {
	if b.memory != nil {
		bufpool.Put(b.memory)
	}
	*b = buffer{}
}

// receive reads the body of an admitted call, after queueing for memory if it is
// large. The length is negative if it is unknown.
func (p *Proxy) receive(call *desk.Call, body *buffer, stream io.Reader, length int) *refusal {
	err, most := errTooLarge, p.maxBody
	if length >= 0 {
		most = length
	}
	if length <= pipeline.SmallBodyBytes {
		err = body.fill(stream, length, min(pipeline.SmallBodyBytes, p.maxBody))
	}
	if errors.Is(err, errTooLarge) && most <= p.maxBody {
		if !call.Ticket.Received.Acquire(p.draining, most) {
			return denial(call.Shed())
		}
		if err = body.fill(stream, length, most); err == nil {
			call.Ticket.Received.Release(most - body.size)
		}
	}
	switch {
	case errors.Is(err, errTooLarge):
		return denial(call.Refuse(pipeline.BodyTooLarge))
	case err != nil || body.size < length:
		return denial(call.Refuse(pipeline.UnreadableBody))
	}
	call.Request.Body = body.bytes()
	return nil
}
