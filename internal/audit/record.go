package audit

import "time"

// Authorization is the record of one decision. A caller may fill the same
// value again and again. Optional fields that are empty are left out.
type Authorization struct {
	Time   time.Time // now, if zero
	Policy Policy
	// AlwaysRevision writes policy_revision even when it is 0.
	AlwaysRevision bool

	CorrelationID string // made up, if empty
	DecisionID    string // made up, if empty
	SessionID     string
	UserID        string
	AgentID       string

	ResourceType string
	ResourceID   string
	Verb         Dotted

	Allowed      bool
	ReasonCode   Dotted
	ErrorMessage string // recorded for a denial only
	Verdict      string // allow, warn or escalate
	Findings     []Finding
	Effects      Effects
	Providers    []Provider // the first 100 go under extensions.x_apf_pip

	// The rest go under extensions.x_sluice.
	Server      string
	Tool        string // exact, unlike the name in Verb
	Method      string
	Path        string // anything from a "?" on is dropped
	Run         Run
	SandboxName string
	Workspace   string
	Statements  []string      // the labels of those that decided; the first 100 are kept
	Removed     []string      // the provider-run tools taken out of a model request; the first 100
	Approvals   []string      // the ids of those that the request needed; the first 100
	Duration    time.Duration // rounded up to whole microseconds
	Count       uint64        // how many decisions a summary stands for
}

// Dotted is a name such as tool.repo_read, in two parts so that a caller need
// not join them. The dot between them is implied. As in APF, characters other
// than a-z, 0-9 and _ are deleted, capitals included.
type Dotted struct{ Prefix, Name string }

// Finding is something that policy noticed. A record keeps the 32 most severe.
type Finding struct {
	Kind          string
	Label         string
	Severity      string // low, medium, high or critical; anything else is low
	Confidence    uint8  // capped at 100
	HasConfidence bool
}

// Effects summarises the changes to a request. A record lists the first 64
// patches and header mutations, leaving out any whose operation is unknown.
type Effects struct {
	PayloadReplaced bool // hides Patches
	Patches         []Patch
	Headers         []HeaderMutation
}

// Patch is an edit of a JSON body.
type Patch struct {
	Op   string // add, replace or remove
	Path string
}

// HeaderMutation is an edit of a header.
type HeaderMutation struct {
	Action string // set, add or remove
	Name   string
}

// Provider is one lookup of facts for a decision.
type Provider struct {
	Domain, Provider, Status string
	Degraded, Cached         bool
	AgeSeconds               int64
	EvidenceRef              string
	Latency                  time.Duration // rounded down to whole milliseconds
}

// Run names the run of an agent that made a request.
type Run struct {
	Namespace string
	Agent     string
	Version   int64
	Act       string
}

// Overload returns the one record that stands for count egress requests of a
// sandbox, all denied for want of capacity. sessionID may be empty.
func Overload(policy Policy, sessionID string, count uint64) *Authorization {
	return &Authorization{
		Policy:       policy,
		SessionID:    sessionID,
		ResourceType: "openshell.egress",
		Verb:         Dotted{"http", "request"},
		ReasonCode:   Dotted{"middleware", "capacity_exceeded"},
		ErrorMessage: "requests denied for want of capacity",
		Count:        count,
	}
}
