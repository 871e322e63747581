package mcp

import (
	"fmt"
	"strconv"

	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rewrite"
)

// Progress reports on a request while it is held. Progress must rise with every
// notification, so what the server reports afterwards is raised above it.
type Progress struct {
	// Token is the request's ProgressToken.
	Token rawjson.Value
	sent  int
}

// Next returns the next notification on one line, or nothing if the request asked for none.
func (p *Progress) Next(message string) string {
	if p.Token == "" {
		return ""
	}
	p.sent++
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":{"progressToken":%s,"progress":%d,"message":%s}}`,
		progressed, p.Token, p.sent-1, rewrite.Quote(message))
}

// Offset raises the figures in a server's notification under the same token.
// Any other message is returned as it is.
func (p *Progress) Offset(text string) (edited string, changed bool) {
	if p.sent == 0 {
		return text, false
	}
	m := Read(text)
	if m.Method != progressed || Key(m.ProgressToken()) != Key(p.Token) {
		return text, false
	}
	edited = text
	for _, key := range [...]string{"progress", "total"} {
		if figure, err := strconv.ParseFloat(string(member(m.Params, key)), 64); err == nil {
			raised := strconv.FormatFloat(figure+float64(p.sent), 'f', -1, 64)
			patch := rewrite.Patch{Op: rewrite.Replace, Path: rawjson.Pointer{"params", key}, Value: raised}
			if edited, err = patch.Apply(edited); err != nil {
				return text, false
			}
		}
	}
	return edited, edited != text
}
