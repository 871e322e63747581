package mcp

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rewrite"
)

// Code is a JSON-RPC error code.
type Code int

// The codes that sluice answers with.
const (
	InvalidRequest Code = -32600
	InternalError  Code = -32603
	// HeaderMismatch says that an HTTP header disagrees with the body that it mirrors.
	HeaderMismatch Code = -32020
	// Forbidden is sluice's own, and so lies outside the range that JSON-RPC reserves.
	Forbidden Code = -31403
)

// Refusal returns the answer, on one line, that turns m down for a reason. It is
// empty for a notification or a response, neither of which may be answered.
//
// A call gets a failed result, because clients show that to the model and may hide
// an error. Its resultType is required from revision 2026-07-28 and ignored before.
func (m Message) Refusal(reason string) string {
	switch {
	case !m.IsRequest():
		return ""
	case m.Method != CallTool:
		return Error(m.ID, Forbidden, reason)
	}
	return `{"jsonrpc":"2.0","id":` + string(m.ID) + `,"result":{"resultType":"complete","isError":true,` +
		`"content":[{"type":"text","text":` + rewrite.Quote(reason) + `}]}}`
}

// Error returns an error response on one line. The id is empty if it is unknown.
func Error(id rawjson.Value, code Code, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, cmp.Or(id, "null"), code, rewrite.Quote(message))
}
