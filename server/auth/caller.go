package auth

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/audit"
)

// Kind is the part of OpenShell that a token was issued to.
type Kind string

// The kinds of caller.
const (
	Gateway    Kind = "gateway"
	Supervisor Kind = "supervisor"
)

// Caller is what a verified token says. All calls with that token share it.
type Caller struct {
	Kind Kind
	// SandboxID is set for a Supervisor only.
	SandboxID string
	Audience  string

	expires  time.Time
	refusals *refusals
}

type callerKey struct{}

// CallerOf returns who made a call, or nil if its listener has no Guard.
func CallerOf(ctx context.Context) *Caller {
	caller, _ := ctx.Value(callerKey{}).(*Caller)
	return caller
}

// CheckSandbox returns PERMISSION_DENIED, and records it, if a message names a
// sandbox that is not the caller's.
func (c *Caller) CheckSandbox(claimed string) error {
	if claimed == c.SandboxID {
		return nil
	}
	return c.refusals.refuse(otherSandbox, audit.Event{
		ErrorMessage: "the token is for another sandbox",
		CallerKind:   string(c.Kind), CallerSandboxID: c.SandboxID, ClaimedSandboxID: claimed,
	})
}
