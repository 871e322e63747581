package pipeline

import (
	"strings"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/body"
	"github.com/sluice/sluice/internal/rawjson"
)

// The actions of tool policies. Any other is the name of an MCP method.
const (
	callAction         = "tools/call"
	httpAction         = "http"
	providerToolAction = "model/server_tool"
)

const noPermit = "no policy permits it"

// ServerOf returns the Server that a request belongs to, or nil.
func (d *Decider) ServerOf(snapshot *compile.Snapshot, request *Request) *compile.Server {
	d.begin(snapshot, request)
	d.findServer()
	return d.tools.server
}

// findServer works out whether tool policies govern the request, and its Server.
func (d *Decider) findServer() {
	policy, request, t := d.snapshot.Tools, d.request, &d.tools
	if request.Server != "" {
		if t.governs = true; policy != nil {
			t.server = policy.Servers.ByName[request.Server]
		}
	} else if policy != nil && request.Direct == nil {
		t.governs = request.Run != Run{}
		for i, path := range d.paths().all() {
			server := policy.Servers.Of(request.Scheme, d.decision.Host, request.Port, path)
			// A path that leads to two Servers, by how %2F is read, belongs to neither.
			if t.governs = t.governs || server != nil; i > 0 && server != t.server {
				server = nil
			}
			t.server = server
		}
	}
	if t.server != nil {
		d.decision.Server = t.server.Name
	}
}

// route settles what, if anything, tool policies must permit. It reports false after denying.
func (d *Decider) route() bool {
	t := &d.tools
	switch d.findServer(); {
	case !t.governs:
	case t.server == nil:
		d.decision.deny(PolicyDenied, noPermit)
		return false
	case t.server.Kind == bundle.ServerModel:
		// No permit is needed, so none stands in for the grant of a call.
		t.governs = false
		if d.body.Shape == body.Malformed || d.body.Shape == body.Sequence {
			d.decision.Refuse(UnreadableBody)
			return false
		}
	case t.server.Kind != bundle.ServerMCP:
		t.action = httpAction
	case d.body.IsCall:
		t.action, t.arguments = callAction, d.body.ArgumentsJSON
	default:
		return d.routeMessage()
	}
	return true
}

// routeMessage deals with a request to an MCP server that is no tool call.
func (d *Decider) routeMessage() bool {
	if verb := d.decision.Method; len(d.request.Body) == 0 && !d.request.WebSocket && (verb == "GET" || verb == "DELETE") {
		return true // it opens the event stream, or ends the session
	}
	message := rawjson.Value(strings.TrimSpace(d.body.Text))
	if d.body.Shape == body.JSON && message.Kind() == rawjson.Object {
		switch method, found := message.Member("method"); {
		case found == rawjson.Missing:
			return true // the client's response to the server
		case found == rawjson.Exact && method.Kind() == rawjson.String && len(method.Contents()) > 0:
			if name := method.Text(&d.body.Arena); !isHousekeeping(name) {
				d.tools.action, d.tools.onServer = name, true
			}
			return true
		}
	}
	d.decision.Refuse(InvalidMCPRequest)
	return false
}

// isHousekeeping reports whether an MCP method needs no permit.
func isHousekeeping(method string) bool {
	switch method {
	case "initialize", "ping", "server/discover", "subscriptions/listen", "logging/setLevel",
		"tools/list", "resources/list", "resources/templates/list", "prompts/list":
		return true
	}
	return strings.HasPrefix(method, "notifications/") || strings.HasPrefix(method, "tasks/")
}
