package middleware

import (
	"hash/maphash"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/pipeline"
)

// question is what a request asked of an MCP server, which its response does not say.
type question uint64

const (
	unknownQuestion question = iota
	forList
	forOther

	questionBits question = 3
)

// questions remembers recent requests until their responses come. A later request
// may take an earlier one's place, and generation A never sends a response, so it
// is a table of fixed size that needs neither a lock nor sweeping.
type questions struct {
	seed  maphash.Seed
	slots [1 << 16]atomic.Uint64
}

// slot returns a request's place, and the mark that shows it to be its own.
func (qs *questions) slot(request *pipeline.Request) (slot *atomic.Uint64, mark question) {
	hash := maphash.Comparable(qs.seed, [...]string{request.SandboxID, request.ID})
	return &qs.slots[hash>>48], question(hash) &^ questionBits
}

func (qs *questions) remember(request *pipeline.Request, q question) {
	if request.ID != "" {
		slot, mark := qs.slot(request)
		slot.Store(uint64(mark | q))
	}
}

func (qs *questions) recall(request *pipeline.Request) question {
	slot, mark := qs.slot(request)
	if held := question(slot.Load()); held&^questionBits == mark {
		return held & questionBits
	}
	return unknownQuestion
}

// expectResponse prepares for the response to an allowed request to a Server.
func (c *call) expectResponse(decision *pipeline.Decision) {
	if decision.IsCall {
		c.service.questions.remember(&c.Request, forOther)
		return
	}
	if c.Snapshot().Tools.Servers.ByName[decision.Server].Kind != bundle.ServerMCP {
		return
	}
	body := c.Request.Body
	switch method := mcp.Read(unsafe.String(unsafe.SliceData(body), len(body))).Method; {
	case method == mcp.ListTools:
		c.service.questions.remember(&c.Request, forList)
		askForPlainBody(&c.Request, decision)
	case method != "":
		c.service.questions.remember(&c.Request, forOther)
	case decision.Method == http.MethodGet:
		askForPlainBody(&c.Request, decision)
	}
}

// askForPlainBody removes Accept-Encoding, since OpenShell shows no compressed body.
func askForPlainBody(request *pipeline.Request, decision *pipeline.Decision) {
	// Half of OpenShell's limits on edits, which this one more must not pass.
	const maxEdits, maxEditBytes = 32, 16 << 10
	size := 0
	for _, edit := range decision.Headers {
		size += len(edit.Name) + len(edit.Value)
	}
	isCoding := func(h pipeline.Header) bool { return strings.EqualFold(h.Name, "accept-encoding") }
	if len(decision.Headers) <= maxEdits && size <= maxEditBytes && slices.ContainsFunc(request.Headers, isCoding) {
		decision.Headers = append(decision.Headers, pipeline.HeaderEdit{Action: bundle.HeaderRemove, Name: "accept-encoding"})
	}
}
