// Package approvals shows approvals to people: an HTTP API, its client, and a webhook.
package approvals

import (
	"encoding/json"
	"encoding/json/jsontext"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/approval"
)

// View is an approval as the API sends it.
type View struct {
	ID        string         `json:"id"`
	State     approval.State `json:"state"`
	Rule      string         `json:"rule"`
	Approvers []string       `json:"approvers"`
	approval.Subject
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	DecidedBy string    `json:"decided_by,omitempty"`
	DecidedAt time.Time `json:"decided_at,omitzero"`

	// Size is the length of the arguments or body. At most one of the next three
	// holds all of it, and none ever holds a part.
	Size      int             `json:"size"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Body      string          `json:"body,omitempty"`
	Binary    []byte          `json:"body_base64,omitempty"`
}

func viewOf(a approval.Approval) View {
	view := View{
		ID: a.ID, State: a.State, Rule: a.Rule, Approvers: a.Approvers, Subject: a.Subject, Size: a.Size,
		CreatedAt: a.CreatedAt, ExpiresAt: a.ExpiresAt, DecidedBy: a.DecidedBy, DecidedAt: a.DecidedAt,
	}
	switch {
	case a.Tool != "" && jsontext.Value(a.Payload).IsValid():
		view.Arguments = a.Payload
	case utf8.Valid(a.Payload):
		view.Body = string(a.Payload)
	default:
		view.Binary = a.Payload
	}
	return view
}

// page is one answer to a listing.
type page struct {
	Approvals []View `json:"approvals"`
	// Next, unless empty, is the next page's "after".
	Next string `json:"next,omitempty"`
}

// failure is the body of every answer but 200.
type failure struct {
	Status string `json:"status"`
	Reason string `json:"reason"`
}
