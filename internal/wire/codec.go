package wire

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"

	"github.com/sluice/sluice/internal/bufpool"
)

// Buffers is a gRPC buffer pool that, unlike the default, does not clear what it lends.
type Buffers struct{}

// Get implements mem.BufferPool.
func (Buffers) Get(size int) *[]byte { return bufpool.Get(size) }

// Put implements mem.BufferPool.
func (Buffers) Put(buf *[]byte) { bufpool.Put(buf) }

// Codec returns gRPC's protobuf codec, with vtprotobuf's encoder where a message has one.
func Codec() encoding.CodecV2 { return codec{encoding.GetCodecV2(proto.Name)} }

type codec struct{ encoding.CodecV2 }

type fastMessage interface {
	SizeVT() int
	MarshalToSizedBufferVT([]byte) (int, error)
}

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	message, fast := v.(fastMessage)
	if !fast {
		return c.CodecV2.Marshal(v)
	}
	size := message.SizeVT()
	if mem.IsBelowBufferPoolingThreshold(size) {
		buf := make([]byte, size)
		_, err := message.MarshalToSizedBufferVT(buf)
		return mem.BufferSlice{mem.SliceBuffer(buf)}, err
	}
	buf := bufpool.Get(size)
	_, err := message.MarshalToSizedBufferVT(*buf)
	return mem.BufferSlice{mem.NewBuffer(buf, Buffers{})}, err
}
