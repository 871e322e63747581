package upstream

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// MaxHeaderBytes bounds the head of a request, and of a response.
	MaxHeaderBytes = 32 << 10
	// patience is how long a link waits before it asks whether anyone still wants the answer.
	patience = 500 * time.Millisecond
	// A connection idle for longer may have been closed, which is found out before
	// it is used: a request that fails halfway may have run, and is never sent twice.
	trustedIdle = 2 * time.Millisecond
)

// Waiter is whoever waits for a response.
type Waiter interface {
	// Gone returns the reason to wait no longer, if there is one.
	Gone() error
}

// Link is a connection while it carries one request and its response. It stands
// in for fasthttp's own round trip, which cannot be called off.
type Link struct {
	net.Conn
	Response fasthttp.Response

	socket patientConn
	reader *bufio.Reader
	writer *bufio.Writer
	// reusable is set once the whole request is sent and the whole response read.
	sent, reusable   bool
	release, discard func()
}

func (h *Host) dialLink(string) (net.Conn, error) {
	l := new(Link)
	conn, err := h.dial(context.Background(), func(socket net.Conn) net.Conn {
		l.socket.Conn = socket
		return &l.socket
	})
	if err != nil {
		return nil, err
	}
	l.Conn, l.reader, l.writer = conn, bufio.NewReaderSize(conn, MaxHeaderBytes), bufio.NewWriter(conn)
	return l, l.socket.SetDeadline(time.Now().Add(patience))
}

func (h *Host) acquire() (*Link, error) {
	for {
		pooled, err := h.pool.AcquireConn(0, false)
		if err != nil {
			return nil, err
		}
		l := pooled.Conn().(*Link)
		if l.release == nil {
			l.release, l.discard = func() { h.pool.ReleaseConn(pooled) }, func() { h.pool.CloseConn(pooled) }
			return l, nil
		}
		if time.Since(pooled.LastUseTime()) < trustedIdle || peek(l.socket.Conn) == quiet {
			return l, nil
		}
		l.discard()
	}
}

// Send writes a request, and returns once the head of the response has come. The
// link is then to be read with Body, and ended with Done.
func (h *Host) Send(head *fasthttp.RequestHeader, body []byte, waiter Waiter) (*Link, error) {
	l, err := h.acquire()
	if err != nil {
		return nil, err
	}
	l.socket.waiter = waiter
	_ = head.Write(l.writer) // Flush reports any fault
	_, _ = l.writer.Write(body)
	// A server may answer and close without reading the body, so the answer comes first.
	writeErr := l.writer.Flush()
	l.Response.Header.SetNoDefaultContentType(true)
	l.Response.StreamBody, l.Response.SkipBody = true, head.IsHead()
	if err := l.Response.Read(l.reader); err != nil {
		l.Done()
		return nil, cmp.Or(writeErr, err)
	}
	l.sent = writeErr == nil
	l.reusable = l.sent && !l.HasBody()
	return l, nil
}

// HasBody reports whether the response is of a kind that has one.
func (l *Link) HasBody() bool { return l.Response.BodyStream() != nil }

// Body returns the response's body as it arrives.
func (l *Link) Body() io.Reader { return (*linkBody)(l) }

type linkBody Link

func (b *linkBody) Read(p []byte) (int, error) {
	stream := b.Response.BodyStream()
	if stream == nil {
		return 0, io.EOF
	}
	n, err := stream.Read(p)
	if errors.Is(err, io.EOF) {
		b.reusable = b.sent
	}
	return n, err
}

// Done gives the connection back, or closes it if it can carry nothing more.
func (l *Link) Done() {
	const endsAtClose = -2
	head := &l.Response.Header
	keep := l.reusable && l.reader.Buffered() == 0 && !head.ConnectionClose() &&
		head.StatusCode() != fasthttp.StatusSwitchingProtocols && (!l.HasBody() || head.ContentLength() != endsAtClose)
	l.Response.Reset()
	if l.socket.waiter, l.sent, l.reusable = nil, false, false; keep {
		l.release()
	} else {
		l.discard()
	}
}

// patientConn waits for as long as its waiter does. Its deadline is moved only
// once it has passed, so a quick exchange costs no timer and no goroutine.
type patientConn struct {
	net.Conn
	waiter Waiter
}

func (c *patientConn) Read(p []byte) (n int, err error) {
	for {
		if n, err = c.Conn.Read(p); !c.outwaits(&err) {
			return n, err
		}
	}
}

func (c *patientConn) Write(p []byte) (written int, err error) {
	for {
		n, err := c.Conn.Write(p[written:])
		if written += n; !c.outwaits(&err) {
			return written, err
		}
	}
}

// outwaits reports whether err is only the deadline, and the waiter is still there.
func (c *patientConn) outwaits(err *error) bool {
	if *err == nil || c.waiter == nil || !errors.Is(*err, os.ErrDeadlineExceeded) {
		return false
	}
	if *err = c.waiter.Gone(); *err == nil {
		*err = c.SetDeadline(time.Now().Add(patience))
	}
	return *err == nil
}
