package proxy

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/body"
	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rewrite"
	"github.com/sluice/sluice/pipeline"
)

// From revision 2026-07-28, headers repeat parts of an MCP request for the sake of
// gateways. Policy judges the body, so they must say nothing that the body does not.
const (
	methodMirror   = "Mcp-Method"
	nameMirror     = "Mcp-Name"
	argumentMirror = "Mcp-Param-"

	maxArgumentMirrors = 32
	// maxPackedEnvelope bounds a compressed request that is unpacked to read its envelope.
	maxPackedEnvelope = 1 << 20
)

// read returns the envelope of an MCP request.
func (x *exchange) read() *mcp.Message {
	if x.message == nil {
		x.envelope, x.message = mcp.Read(x.requestText()), &x.envelope
	}
	return x.message
}

func (x *exchange) requestText() string {
	sent := x.call.Request.Body
	if len(sent) == 0 || sent[0] == '{' {
		return view(sent)
	}
	var format body.Format
	for _, h := range x.call.Request.Headers {
		format.AddHeader(h.Name, h.Value)
	}
	var read body.Body
	defer read.Reset()
	_ = read.Read(sent, format, max(maxPackedEnvelope, len(sent))) // the decision reports any fault
	return strings.Clone(read.Text)
}

func (x *exchange) mirrorsAgree() bool {
	arguments := 0
	for _, h := range x.headers {
		switch name, isArgument := strings.CutPrefix(h.Name, argumentMirror); {
		case h.Name == methodMirror && h.Value != x.read().Method:
			return false
		case h.Name == nameMirror && !mirrors(h.Value, subject(x.read().Params)):
			return false
		case isArgument:
			if arguments++; arguments > maxArgumentMirrors || findMirrored(x.read().Params, name, h.Value) == nil {
				return false
			}
		}
	}
	return true
}

// updateMirrors makes the headers follow an edit of the body, or a redacted secret would leave in them.
func (x *exchange) updateMirrors(edited string) {
	params, kept := mcp.Read(edited).Params, x.headers[:0]
	for _, h := range x.headers {
		var value rawjson.Value
		if name, isArgument := strings.CutPrefix(h.Name, argumentMirror); isArgument {
			value = valueAt(params, findMirrored(x.read().Params, name, h.Value))
		} else if h.Name == nameMirror {
			value = subject(params)
		} else {
			kept = append(kept, h)
			continue
		}
		if text, ok := mirrorText(value); mirrors(h.Value, value) {
			kept = append(kept, h)
		} else if ok {
			kept = append(kept, pipeline.Header{Name: h.Name, Value: encodeMirror(text)})
		}
	}
	x.headers = kept
}

// subject returns what Mcp-Name repeats.
func subject(params rawjson.Value) rawjson.Value {
	if params.Kind() == rawjson.Object {
		for _, key := range [...]string{"name", "uri", "taskId"} {
			if value, match := params.Member(key); match == rawjson.Exact {
				return value
			}
		}
	}
	return ""
}

func valueAt(params rawjson.Value, pointer rawjson.Pointer) rawjson.Value {
	start, end, err := rewrite.Locate(string(params), pointer)
	if err != nil {
		return ""
	}
	return params[start:end]
}

// findMirrored returns where in params the argument that a header repeats stands, or
// nil. Only the tool's schema ties the two, so failing an argument of the header's own
// name, it is the first with the header's value.
func findMirrored(params rawjson.Value, name, header string) rawjson.Pointer {
	root := rawjson.Pointer{"arguments"}
	arguments := valueAt(params, root)
	if arguments.Kind() != rawjson.Object {
		return nil
	}
	wanted, c := decodeMirror(header), arguments.Cursor()
	if namesake, match := arguments.Member(name); match != rawjson.Missing {
		if text, ok := mirrorText(namesake); ok && text != wanted {
			return nil
		}
	}
	var found rawjson.Pointer
	visitScalars(&c, root, func(at rawjson.Pointer, value rawjson.Value) {
		isNamesake := len(at) == 2 && strings.EqualFold(at[1], name)
		if text, ok := mirrorText(value); ok && text == wanted && (found == nil || isNamesake) {
			found = slices.Clone(at)
		}
	})
	return found
}

// visitScalars passes an object. It looks into no array, as nothing in one can be mirrored.
func visitScalars(c *rawjson.Cursor, at rawjson.Pointer, visit func(rawjson.Pointer, rawjson.Value)) {
	var arena rawjson.Arena
	at = append(at, "")
	for key := range c.Members() {
		if at[len(at)-1] = key.Text(&arena); c.Peek() == rawjson.Object {
			visitScalars(c, at, visit)
		} else {
			visit(at, c.Skip())
		}
	}
}

func mirrors(header string, value rawjson.Value) bool {
	text, ok := mirrorText(value)
	return ok && text == decodeMirror(header)
}

// mirrorText returns a value as a header gives it, if one can.
func mirrorText(value rawjson.Value) (string, bool) {
	switch value.Kind() {
	case rawjson.String:
		var arena rawjson.Arena
		return value.Text(&arena), true
	case rawjson.Number:
		if n, ok := value.Int(); ok {
			return strconv.FormatInt(n, 10), true
		}
		return string(value), true
	}
	return string(value), value.Kind() == rawjson.Bool
}

const base64Opening, base64Closing = "=?base64?", "?="

func decodeMirror(header string) string {
	if encoded, ok := strings.CutPrefix(header, base64Opening); ok && strings.HasSuffix(encoded, base64Closing) {
		if text, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(encoded, base64Closing)); err == nil {
			return string(text)
		}
	}
	return header
}

func encodeMirror(text string) string {
	isUnsafe := func(r rune) bool { return r < ' ' || r > '~' }
	if strings.ContainsFunc(text, isUnsafe) || text != strings.TrimSpace(text) || strings.HasPrefix(text, base64Opening) {
		return base64Opening + base64.StdEncoding.EncodeToString([]byte(text)) + base64Closing
	}
	return text
}
