// Package approval stores the requests that wait for a person, in SQLite or PostgreSQL.
//
// A request is one exact call by one run. It needs one approval for each rule that
// asked for one, and may be used once, when it has them all:
//
//	pending ─┬─► approved ─┬─► used
//	         │             └─► expired, cancelled
//	         └─► rejected, expired, cancelled
//
// The caller's side is Submit, Wait, Use and Cancel. A person's is List, Get,
// Approve and Reject.
package approval

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"time"
)

// State is how far a request, or one of its approvals, has come.
type State string

// The states. Only a pending or an approved request can still change.
const (
	Pending   State = "pending"
	Approved  State = "approved"
	Rejected  State = "rejected"
	Expired   State = "expired"
	Cancelled State = "cancelled"
	Used      State = "used"
)

func (s State) open() bool { return s == Pending || s == Approved }

const (
	// MaxPayload is the most that a person is asked to read. A larger request is
	// refused, not shortened: padding would push what matters out of sight.
	MaxPayload = 1 << 20
	// maxSubject bounds the names and the URL together.
	maxSubject = 32 << 10
)

// The refusals of a Store. Any other error is the database's or the recorder's.
var (
	ErrTooLarge   = errors.New("the request is too large for a person to review")
	ErrTooMany    = errors.New("this run has too many requests waiting for approval")
	ErrNotFound   = errors.New("no such approval")
	ErrNotAllowed = errors.New("not among those who may decide this approval")
	ErrNotPending = errors.New("the approval is no longer pending")
)

// Subject says who asks for what.
type Subject struct {
	// Namespace is where an approver's role must hold.
	Namespace string `json:"namespace"`
	Workspace string `json:"workspace"`
	Run       string `json:"run,omitempty"`
	Sandbox   string `json:"sandbox,omitempty"`
	Agent     string `json:"agent,omitempty"`
	Act       string `json:"act,omitempty"`
	Server    string `json:"server,omitempty"`
	Tool      string `json:"tool,omitempty"`
	Method    string `json:"method,omitempty"`
	URL       string `json:"url,omitempty"`
}

func (s *Subject) fields() []string {
	return []string{s.Namespace, s.Workspace, s.Run, s.Sandbox, s.Agent, s.Act, s.Server, s.Tool, s.Method, s.URL}
}

// Need is one rule's demand for an approval.
type Need struct {
	Rule string `json:"rule"`
	// Approvers are user:<id>, role:<role> and group:<name>. None means role:editor.
	Approvers []string `json:"approvers"`
	// Wait is how long a person has to decide, and then how long the decision stands.
	Wait time.Duration `json:"wait_ns"`
}

// Request is one exact call that policy allows only with approval.
type Request struct {
	// RunID tells the run from every other, and is what open requests are counted by.
	RunID string
	Subject
	// Payload is the arguments of a tool call, or else the body.
	Payload []byte
	Needs   []Need
}

func (r *Request) check() error {
	size := 0
	for _, field := range r.fields() {
		size += len(field)
	}
	switch {
	case len(r.Needs) == 0:
		return errors.New("the request needs no approval")
	case len(r.Payload) > MaxPayload || size > maxSubject:
		return ErrTooLarge
	}
	return nil
}

// fingerprint is equal for identical requests. It covers the needs, so that an
// approval is worth nothing once policy asks for another person's.
func (r *Request) fingerprint() string {
	needs := make([]string, len(r.Needs))
	for i, need := range r.Needs {
		needs[i] = digest(need.Rule, digest(need.Approvers...))
	}
	slices.Sort(needs)
	return digest(r.RunID, digest(r.fields()...), digest(needs...), string(r.Payload))
}

// digest also makes text of any length and bytes fit for an indexed column.
func digest(fields ...string) string {
	hash := sha256.New()
	for _, field := range fields {
		hash.Write(binary.AppendUvarint(nil, uint64(len(field))))
		hash.Write([]byte(field))
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Approval is one need of one request, as a person sees it.
type Approval struct {
	ID string
	// RequestID is shared by the approvals of one request.
	RequestID string
	Need
	Subject
	State     State
	CreatedAt time.Time
	// ExpiresAt is when the state that the request is in ends.
	ExpiresAt time.Time
	DecidedBy string
	DecidedAt time.Time
	// Payload is the request's, and Size its length. It is nil in a Status, in a
	// listing if it is long, and once the request can no longer run.
	Payload []byte
	Size    int
}

// Status is where a request stands.
type Status struct {
	// ID names the request to Wait, Use and Cancel.
	ID        string
	State     State
	Approvals []Approval
}

// Person is someone who looks at approvals, or decides one.
type Person struct {
	User, Role string
	// Namespace is the only one that the person sees. If empty, they see all.
	Namespace string
}

// roles are in rising order: each includes those before it.
var roles = []string{"role:viewer", "role:editor", "role:admin"}

func (p Person) rank() int { return slices.Index(roles, "role:"+p.Role) }

func (p Person) sees(a *Approval) bool {
	return cmp.Or(p.Namespace, a.Namespace) == a.Namespace && (p.rank() >= 0 || p.isAmong(a.Approvers))
}

func (p Person) isAmong(approvers []string) bool {
	return slices.ContainsFunc(approvers, func(approver string) bool {
		needed := slices.Index(roles, approver)
		return needed >= 0 && p.rank() >= needed || p.User != "" && approver == "user:"+p.User
	})
}
