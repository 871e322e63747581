package search

import (
	"cmp"
	"time"
)

// Record is the part of an audit record that is searched or shown.
type Record struct {
	// Line is the whole record as it was written, without its newline.
	Line []byte `json:"-"`

	Timestamp        time.Time `json:"timestamp"`
	EventType        string    `json:"event_type"`
	EventID          string    `json:"event_id"`
	CorrelationID    string    `json:"correlation_id"`
	DecisionID       string    `json:"decision_id"`
	SessionID        string    `json:"session_id"`
	CallerSandboxID  string    `json:"caller_sandbox_id"`
	ClaimedSandboxID string    `json:"claimed_sandbox_id"`
	Verb             string    `json:"verb"`
	Decision         string    `json:"decision"`
	Outcome          string    `json:"outcome"`
	SecurityState    string    `json:"security_state"`
	ReasonCode       string    `json:"reason_code"`
	Resource         struct {
		Type string `json:"type"`
		ID   string `json:"id"`
	} `json:"resource"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
	Review struct {
		ID       string `json:"review_id"`
		Reviewer string `json:"reviewer_id"`
	} `json:"review_ref"`
	Extensions struct {
		Sluice Extension `json:"x_sluice"`
	} `json:"extensions"`
}

// Extension is what sluice adds to APF's fields.
type Extension struct {
	Tool        string   `json:"tool"`
	Method      string   `json:"method"`
	Path        string   `json:"path"`
	SandboxName string   `json:"sandbox_name"`
	Statements  []string `json:"statements"`
	Count       uint64   `json:"count"`
}

// sandboxes returns each name and id that the record gives a sandbox, the most telling first.
func (r *Record) sandboxes() []string {
	var resource string
	if r.Resource.Type == "openshell.sandbox" {
		resource = r.Resource.ID
	}
	return []string{r.Extensions.Sluice.SandboxName, resource, r.SessionID, r.CallerSandboxID, r.ClaimedSandboxID}
}

func (r *Record) result() string { return cmp.Or(r.Decision, r.Outcome, r.SecurityState) }
