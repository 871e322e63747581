package proxy

import (
	"errors"
	"io"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/internal/bufpool"
	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/pipeline"
)

const (
	unknownLength = -1
	chunkBytes    = 16 << 10
)

// respond passes on the Server's response.
func (x *exchange) respond(toCall bool) *refusal {
	from, to := &x.link.Response.Header, &x.ctx.Response
	length, isEvents := max(from.ContentLength(), unknownLength), mcp.IsEventStream(view(from.ContentType()))
	copyResponseHeaders(&to.Header, from)
	x.keepLocationInside(&to.Header)
	x.endless = isEvents && (x.endless || x.ctx.IsGet())
	switch {
	case !x.link.HasBody():
		if x.ctx.IsHead() {
			to.Header.SetContentLength(length)
		}
	case x.isMCP() && isEvents:
		if x.decoder() == nil {
			return x.failure(errUnknownCoding)
		}
		to.Header.Del(fasthttp.HeaderContentEncoding)
		x.stream(unknownLength, x.relayEvents)
	// A plain response answers only the request that it is for.
	case x.isMCP() && !toCall && (x.read().Method == mcp.ListTools || x.read().Method == ""):
		message, err := x.readMessage()
		if err != nil {
			return x.failure(err)
		}
		to.Header.Del(fasthttp.HeaderContentEncoding)
		to.SetBodyString(message)
	case isEvents || length == unknownLength:
		x.stream(unknownLength, x.relay)
	case length > pipeline.SmallBodyBytes:
		x.stream(length, x.relay)
	default:
		var body buffer
		defer body.free()
		if err := body.fill(x.link.Body(), length, length); err != nil {
			return x.failure(err)
		}
		to.SetBody(body.bytes())
	}
	return nil
}

func (x *exchange) relay(w io.Writer) error { return x.copyTo(w, x.link.Body()) }

// copyTo writes each piece as soon as it is read. A fault leaves the response
// visibly unfinished, except that a stream without an end is ended for a shutdown.
func (x *exchange) copyTo(w io.Writer, body io.Reader) error {
	chunk := bufpool.Get(chunkBytes)
	defer bufpool.Put(chunk)
	for {
		n, err := body.Read(*chunk)
		if n > 0 {
			if _, err := w.Write((*chunk)[:n]); err != nil {
				return err
			}
		}
		if err == io.EOF || x.endless && errors.Is(err, errStopping) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// stream leaves the body to write, which fasthttp calls on the connection's own
// goroutine after it has sent the head. The exchange then ends with it.
func (x *exchange) stream(length int, write func(io.Writer) error) {
	x.streams, x.ctx.Response.ImmediateHeaderFlush = true, true
	x.ctx.SetBodyStream(&pushedBody{x, write}, length)
}

// pushedBody is a fasthttp.BodyWriterTo.
type pushedBody struct {
	exchange *exchange
	write    func(io.Writer) error
}

func (b *pushedBody) SupportsBodyWriteTo() bool { return true }
func (b *pushedBody) Read([]byte) (int, error)  { return 0, errors.ErrUnsupported }

func (b *pushedBody) WriteTo(w io.Writer) (int64, error) {
	counted := countingWriter{to: w}
	err := b.write(&counted)
	return counted.written, err
}

func (b *pushedBody) Close() error {
	b.exchange.close()
	return nil
}

type countingWriter struct {
	to      io.Writer
	written int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.written += int64(n)
	return n, err
}
