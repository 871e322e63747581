package proxy

import (
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"

	"github.com/sluice/sluice/internal/mcp"
)

var errUnknownCoding = errors.New("the response has a Content-Encoding that cannot be filtered")

// edit makes an MCP server's message fit for the run to see.
func (x *exchange) edit(message string) (edited string, changed bool) {
	if edited, changed = x.progress.Offset(message); changed {
		return edited, true
	}
	// Each list is judged by the bundle in force when it comes, as a stream may outlast several.
	var shows func(tool string) bool
	return mcp.FilterList(message, func(tool string) bool {
		if shows == nil {
			shows = x.proxy.desk.Lister(x.proxy.draining, &x.call.Request)
		}
		return shows(tool)
	})
}

// readMessage reads and edits a response that is one message.
func (x *exchange) readMessage() (string, error) {
	plain, err := x.plainBody()
	if err != nil {
		return "", err
	}
	var body buffer
	defer body.free()
	if err := body.fill(plain, unknownLength, x.proxy.maxBody); err != nil {
		return "", err
	}
	message, _ := x.edit(string(body.bytes()))
	return message, nil
}

// relayEvents edits a response that is a stream of messages.
func (x *exchange) relayEvents(w io.Writer) error {
	plain, err := x.plainBody()
	if err != nil {
		return err
	}
	events := eventWriter{to: w, filter: mcp.EventFilter{Edit: x.edit, Limit: x.proxy.maxBody}}
	if err := x.copyTo(&events, plain); err != nil {
		return err
	}
	return events.pass(events.filter.End(nil))
}

type eventWriter struct {
	to     io.Writer
	filter mcp.EventFilter
	out    []byte
}

func (w *eventWriter) Write(chunk []byte) (n int, err error) {
	w.out, err = w.filter.Push(w.out[:0], chunk)
	return len(chunk), errors.Join(w.pass(w.out), err)
}

func (w *eventWriter) pass(out []byte) (err error) {
	if len(out) > 0 {
		_, err = w.to.Write(out)
	}
	return err
}

// plainBody undoes the coding of a server that compresses though it was asked not to.
func (x *exchange) plainBody() (io.Reader, error) {
	const maxZstdWindow = 8 << 20 // RFC 9659
	switch body := x.link.Body(); strings.ToLower(view(x.link.Response.Header.ContentEncoding())) {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	case "zstd":
		return zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	case "br":
		return brotli.NewReader(body), nil
	}
	return nil, errUnknownCoding
}
