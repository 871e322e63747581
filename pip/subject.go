package pip

import (
	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/scan"
)

// Subject says who is about to do what. A field that is not known is empty.
type Subject struct {
	CorrelationID string

	User, Tool, Capability, Action string
	// Server is the one that the request belongs to, if any.
	Server               string
	SandboxID, AgentType string
	// Attested says that a supervisor's token vouches for SandboxID.
	Attested bool
	// These are in canonical form.
	Scheme, Host, Method, Path string
	Run                        Run
}

// Run says which agent a sandbox runs, and for whom.
type Run struct {
	Namespace string
	Agent     string
	Version   int64
	Act       string
}

// Contents reads the parts of a request that only some lookup keys need. Each
// method returns a fault for a value that two receivers could read differently.
type Contents interface {
	Argument(name string) eval.Value
	Header(name string) eval.Value
	Member(path *BodyPath) eval.Value
}

// BodyPath leads to a value in a JSON body.
type BodyPath struct {
	Pointer rawjson.Pointer
	// Selection resolves the pointer, and Place is its own among the results.
	Selection rawjson.Selection
	Place     int
}

// inquiry is a request as sources see it, with the memory that they need to read it.
type inquiry struct {
	Subject
	contents Contents
	scratch  scan.Scratch
	matched  []int32
}
