package body

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"

	"github.com/sluice/sluice/internal/bufpool"
)

// coding is a content coding that sluice can undo.
type coding uint8

const (
	codingGzip coding = iota
	codingDeflate
	codingZstd
	codingBrotli
)

var codingNames = [...][]string{
	codingGzip:    {"gzip", "x-gzip"},
	codingDeflate: {"deflate"},
	codingZstd:    {"zstd"},
	codingBrotli:  {"br"},
}

// maxZstdWindow bounds the history that a frame's header can make us allocate.
// HTTP senders must stay within 8 MiB (RFC 9659).
const maxZstdWindow = 16 << 20

func (b *Body) decompress(data []byte, format Format, limit int) ([]byte, error) {
	if format.unknownCoding {
		return nil, ErrUnreadable
	}
	for _, coding := range slices.Backward(format.codings[:format.nCodings]) {
		inflated, err := inflate(coding, data, limit)
		if b.buffer != nil {
			bufpool.Put(b.buffer)
		}
		if b.buffer = inflated; err != nil {
			return nil, err
		}
		data = *inflated
	}
	return data, nil
}

// inflater keeps one decoder of each coding, since they are costly to make.
type inflater struct {
	source bytes.Reader
	gzip   gzip.Reader
	zlib   io.ReadCloser
	zstd   *zstd.Decoder
	brotli *brotli.Reader
}

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

// windowSlots bounds the zstd and Brotli decoders at work under a small limit. A few
// bytes can make one fill a 16 MiB window before it yields any, which a caller that
// expects a small body has not budgeted for.
var windowSlots = make(chan struct{}, runtime.GOMAXPROCS(0))

func inflate(coding coding, data []byte, limit int) (*[]byte, error) {
	if (coding == codingZstd || coding == codingBrotli) && limit < maxZstdWindow {
		windowSlots <- struct{}{}
		defer func() { <-windowSlots }()
	}
	in := inflaters.Get().(*inflater)
	defer inflaters.Put(in)
	in.source.Reset(data)
	defer in.source.Reset(nil)

	stream, err := in.open(coding)
	if err != nil {
		return nil, ErrUnreadable
	}
	const usualRatio = 5
	out, err := readAll(stream, usualRatio*len(data), limit)
	// Bytes after the stream's end would reach the receiver unread by policy.
	if err == nil && in.source.Len() > 0 {
		err = ErrUnreadable
	}
	return out, err
}

func (in *inflater) open(coding coding) (stream io.Reader, err error) {
	switch coding {
	case codingGzip:
		return &in.gzip, in.gzip.Reset(&in.source)
	case codingDeflate:
		if in.zlib == nil {
			in.zlib, err = zlib.NewReader(&in.source)
			return in.zlib, err
		}
		return in.zlib, in.zlib.(zlib.Resetter).Reset(&in.source, nil)
	case codingZstd:
		if in.zstd == nil {
			in.zstd, err = zstd.NewReader(&in.source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
			return in.zstd, err
		}
		return in.zstd, in.zstd.Reset(&in.source)
	default:
		if in.brotli == nil {
			in.brotli = brotli.NewReader(nil)
		}
		in.brotli.Reset(&in.source)
		return in.brotli, nil
	}
}

// readAll returns a pooled buffer even with an error.
func readAll(stream io.Reader, expected, limit int) (*[]byte, error) {
	buf := bufpool.Get(min(expected, limit) + 1)
	for size := 0; ; {
		if size == len(*buf) {
			larger := bufpool.Get(min(4*size, limit) + 1)
			copy(*larger, *buf)
			bufpool.Put(buf)
			buf = larger
		}
		n, err := stream.Read((*buf)[size:])
		switch size += n; {
		case size > limit:
			return buf, ErrTooLarge
		case errors.Is(err, io.EOF):
			*buf = (*buf)[:size]
			return buf, nil
		case err != nil:
			return buf, ErrUnreadable
		}
	}
}
