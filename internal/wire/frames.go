package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/internal/bufpool"
)

// transportStream is the part of grpc-go's server stream that tells a message's
// length before its bytes are read. The public API has no such call.
type transportStream interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	WriteStatus(*status.Status) error
}

// Frames reads a call's messages piece by piece, so that a handler can find the
// memory for one, or refuse it, before it arrives.
type Frames struct {
	stream transportStream
	header [5]byte
}

// FramesOf returns the reader for the call that a handler's context belongs to.
func FramesOf(ctx context.Context) Frames {
	return Frames{stream: grpc.ServerTransportStreamFromContext(ctx).(transportStream)}
}

// ErrMalformed is the error for a message that is cut short or compressed, or one
// too many. Its sender still listens. Any other error but io.EOF means that it has gone.
var ErrMalformed = errors.New("malformed gRPC message")

// Next waits for a message and returns its length, or io.EOF if none will come.
func (f *Frames) Next() (int, error) {
	switch err := f.stream.ReadMessageHeader(f.header[:]); {
	case errors.Is(err, io.ErrUnexpectedEOF), err == nil && f.header[0] != 0:
		return 0, ErrMalformed
	case err != nil:
		return 0, err
	}
	return int(min(binary.BigEndian.Uint32(f.header[1:]), math.MaxInt32)), nil
}

// First is Next for a message that must come.
func (f *Frames) First() (int, error) {
	size, err := f.Next()
	return size, cutShort(err)
}

// Read waits for n bytes of the message, and only then takes a pooled buffer for them.
func (f *Frames) Read(n int) (*[]byte, error) {
	data, err := f.stream.Read(n)
	if err != nil {
		return nil, cutShort(err)
	}
	defer data.Free()
	buf := bufpool.Get(n)
	data.CopyTo(*buf)
	return buf, nil
}

// Fill reads the message's next bytes into buf.
func (f *Frames) Fill(buf []byte) error {
	data, err := f.stream.Read(len(buf))
	data.CopyTo(buf)
	data.Free()
	return cutShort(err)
}

// End waits for the sender to finish after its one message. An answer before then
// would reset its stream.
func (f *Frames) End() error {
	_, err := f.Next()
	if err == nil {
		return ErrMalformed
	} else if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Close ends the call unless it has ended, and so wakes a goroutine that is reading it.
func (f *Frames) Close(code codes.Code, message string) {
	_ = f.stream.WriteStatus(status.New(code, message))
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrMalformed
	}
	return err
}
