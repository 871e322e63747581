package stdio

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/internal/rawjson"
)

// relayServer passes on the server's messages, until it or the client hangs up.
func (s *Session) relayServer(ctx context.Context, from io.Reader) {
	for line, whole := range lines(from, s.config.MaxLine) {
		message := mcp.Read(line)
		switch {
		case !whole:
			slog.Warn("dropped a message from the MCP server that is over --max-body", "limit", s.config.MaxLine)
			line = replacement(message, "is too large")
		case !isMessage(line):
			fmt.Fprintln(s.config.Log, line)
			line = replacement(message, "is not JSON")
		case message.ProgressToken() != "":
			line = s.holds.offsetProgress(line)
		}
		if isResponse(message) {
			s.holds.forget(message.ID)
			line = s.audience.noteResponse(message.ID, line)
		}
		if s.toClient.send(s.filter(ctx, line)) != nil {
			return
		}
	}
}

// isMessage tells protocol from other text, such as a banner sent to the wrong stream.
func isMessage(line string) bool {
	cursor := rawjson.NewCursor(line)
	kind := cursor.Skip().Kind()
	return cursor.Err() == nil && cursor.AtEnd() && (kind == rawjson.Object || kind == rawjson.Array)
}

func isResponse(message mcp.Message) bool { return message.ID != "" && message.Method == "" }

// replacement stands in for a line that cannot be passed on, if the client waits for it.
func replacement(message mcp.Message, fault string) string {
	if !isResponse(message) {
		return ""
	}
	return mcp.Error(message.ID, mcp.InternalError, "sluice withheld the server's answer, which "+fault)
}

func (s *Session) filter(ctx context.Context, line string) string {
	lister := sync.OnceValue(func() func(string) bool { return s.desk.Lister(ctx, new(s.request())) })
	line, _ = mcp.FilterList(line, func(tool string) bool { return lister()(tool) })
	return line
}
