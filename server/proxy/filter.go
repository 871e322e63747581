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
	return x.readEdited(plain)
}

func (x *exchange) readEdited(plain io.Reader) (string, error) {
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

// decoders undo the coding of a server that compresses though it was asked not to.
var decoders = map[string]func(io.Reader) (io.Reader, error){
	"":        func(r io.Reader) (io.Reader, error) { return r, nil },
	"gzip":    func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	"deflate": func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) },
	"br":      func(r io.Reader) (io.Reader, error) { return brotli.NewReader(r), nil },
	"zstd": func(r io.Reader) (io.Reader, error) {
		const maxWindow = 8 << 20 // RFC 9659
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	},
}

// decoder returns nil for a coding that is not known.
func (x *exchange) decoder() func(io.Reader) (io.Reader, error) {
	return decoders[strings.TrimPrefix(strings.ToLower(view(x.link.Response.Header.ContentEncoding())), "identity")]
}

func (x *exchange) plainBody() (io.Reader, error) {
	if decode := x.decoder(); decode != nil {
		return decode(x.link.Body())
	}
	return nil, errUnknownCoding
}
