package stdio

import (
	"context"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rewrite"
)

const listChanged = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"`

// audience knows whether, and how, the client may be told that the list of tools
// has changed: after the handshake or, from revision 2026-07-28, on a subscription.
type audience struct {
	mu sync.Mutex
	// handshake is the key of the initialize request's id, until it is answered.
	handshake   string
	initialized bool
	// subscription is the id of the latest subscriptions/listen that asks for the news.
	subscription rawjson.Value
}

// announceSwaps tells the client of each new bundle, which may show it other tools.
func (s *Session) announceSwaps(ctx context.Context, swapped <-chan struct{}) {
	for {
		select {
		case <-swapped:
			swapped = s.swapped()
			_ = s.toClient.send(s.audience.announcement()) // the client's reader finds that it has gone
		case <-ctx.Done():
			return
		}
	}
}

// announcement is empty if the client is not listening.
func (a *audience) announcement() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.subscription != "":
		return listChanged + `,"params":{"_meta":{"io.modelcontextprotocol/subscriptionId":` + string(a.subscription) + `}}}`
	case a.initialized:
		return listChanged + `}`
	}
	return ""
}

// noteClient is shown each well-formed message that goes to the server.
func (a *audience) noteClient(message mcp.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch message.Method {
	case "initialize":
		a.handshake = mcp.Key(message.ID)
	case "notifications/initialized":
		a.initialized = true
	case "subscriptions/listen":
		if member(member(message.Params, "notifications"), "toolsListChanged") == "true" {
			a.subscription = rawjson.Value(strings.Clone(string(message.ID)))
		}
	default:
		a.unsubscribe(message.Cancels())
	}
}

// noteResponse is shown each of the server's responses. To the handshake's it adds
// that the list can change, which clients must be told before they heed the news.
func (a *audience) noteResponse(id rawjson.Value, response string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unsubscribe(id); a.handshake != mcp.Key(id) {
		return response
	}
	a.handshake = ""
	promise := rewrite.Patch{Op: rewrite.Add, Path: rawjson.Pointer{"result", "capabilities", "tools", "listChanged"}, Value: "true"}
	if edited, err := promise.Apply(response); err == nil {
		return edited
	}
	return response // the server has no tools
}

func (a *audience) unsubscribe(id rawjson.Value) {
	if a.subscription != "" && mcp.Key(a.subscription) == mcp.Key(id) {
		a.subscription = ""
	}
}

func member(object rawjson.Value, key string) (value rawjson.Value) {
	if object.Kind() == rawjson.Object {
		value, _ = object.Member(key)
	}
	return value
}
