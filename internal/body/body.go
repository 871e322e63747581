// Package body reads a request's body as its receiver will: it undoes content
// codings and byte-order marks, and finds MCP tool calls. Whatever two
// receivers could read differently is refused.
package body

import (
	"errors"
	"unsafe"

	"github.com/sluice/sluice/internal/bufpool"
	"github.com/sluice/sluice/internal/rawjson"
)

// The reasons for which Read refuses a body.
var (
	ErrTooLarge    = errors.New("the decoded body is too large")
	ErrUnreadable  = errors.New("the body cannot be read")
	ErrInvalidCall = errors.New("the tool call is batched, ambiguous or ill-formed")
)

// Shape says how much of a body is JSON.
type Shape uint8

// The shapes.
const (
	// Other is anything that no receiver would take for a JSON object or array.
	Other Shape = iota
	// Malformed opens with { or [ but is not JSON. A lenient receiver may read it.
	Malformed
	// JSON is one value.
	JSON
	// Sequence is several values in a row.
	Sequence
)

// Body is what was read. Its strings point into the bytes sent and into its own
// buffers, and are valid until Reset. The zero value is ready for Read.
type Body struct {
	// Bytes is the body without its content codings.
	Bytes string
	// Text is Bytes as its byte-order mark, if any, says to read it.
	Text  string
	Shape Shape
	// IsCall says that the body is an MCP tools/call of Tool.
	IsCall bool
	Tool   string
	// Arguments are the call's, in the order sent, nulls included.
	Arguments []Argument
	// ArgumentsJSON is the object that they are in, or empty.
	ArgumentsJSON rawjson.Value
	// Arena holds strings unescaped from the body.
	Arena rawjson.Arena

	mark          *byteOrderMark
	buffer        *[]byte
	openKeys      []string
	argumentIndex rawjson.KeyIndex
	// folded is Text unescaped and in one case, once Mentions has needed it.
	folded string
}

// Argument is one member of a call's arguments.
type Argument struct {
	Name  string
	Value rawjson.Value
}

// Read reads the bytes sent, which must not change until Reset. Decoding stops
// at limit bytes.
func (b *Body) Read(sent []byte, format Format, limit int) error {
	b.Reset()
	if len(sent) == 0 {
		return nil
	}
	plain, err := b.decompress(sent, format, limit)
	if err != nil {
		b.Reset() // callers count a body's memory by its Bytes
		return err
	}
	b.Bytes = unsafe.String(unsafe.SliceData(plain), len(plain))
	if err := b.decodeText(format); err != nil {
		return err
	}
	err = b.classify()
	if b.Shape < JSON && b.inWrongCharset(format) {
		return ErrUnreadable
	}
	return err
}

// Reset lets go of the last body.
func (b *Body) Reset() {
	if b.buffer != nil {
		bufpool.Put(b.buffer)
	}
	b.Arena.Reset()
	*b = Body{Arena: b.Arena, Arguments: emptied(b.Arguments), openKeys: emptied(b.openKeys)}
}

// emptied keeps a slice's memory for the next request, unless a huge one grew it.
func emptied[T any](s []T) []T {
	if cap(s) > 256 {
		return nil
	}
	clear(s[:cap(s)])
	return s[:0]
}

// Argument finds one of the call's arguments. The value is meaningful only for
// an Exact match.
func (b *Body) Argument(name string) (rawjson.Value, rawjson.Match) {
	place, found := b.argumentIndex.Find(name, len(b.Arguments), func(i int) string { return b.Arguments[i].Name })
	if found != rawjson.Exact {
		return "", found
	}
	return b.Arguments[place].Value, found
}
