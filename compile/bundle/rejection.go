package bundle

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/yamldoc"
)

// Code says why a manifest was rejected, in APF's words.
type Code string

// The codes, in the order of their checks.
const (
	SignatureInvalid     Code = "signature_invalid"
	ParseFailed          Code = "bundle_parse_failed"
	MemberUnreadable     Code = "manifest_member_unreadable"
	HashUnset            Code = "manifest_hash_unset"
	HashMismatch         Code = "manifest_hash_mismatch"
	NotBeforeInvalid     Code = "not_before_invalid"
	ExpiresAtInvalid     Code = "expires_at_invalid"
	NotYetValid          Code = "bundle_not_yet_valid"
	Expired              Code = "bundle_expired"
	RuntimeCompatInvalid Code = "runtime_compat_invalid"
	CounterRegression    Code = "counter_regression"
)

// Rejection is the error for a manifest that fails verification.
type Rejection struct {
	// Reasons has at least one entry, and keeps the order of the checks.
	Reasons []Reason
	// Bundle holds as much as was established before the checks failed.
	Bundle Identity
}

// Reason is one failed check.
type Reason struct {
	Code Code
	yamldoc.Problem
}

// Error gives each reason as "code: detail (position)", then its hint.
func (r *Rejection) Error() string {
	lines := make([]string, len(r.Reasons))
	for i, reason := range r.Reasons {
		lines[i] = fmt.Sprintf("%s: %s (%s)\nhint: %s", reason.Code, reason.Message, reason.Position, reason.Hint)
	}
	return strings.Join(lines, "\n")
}

func (r *Rejection) add(code Code, at Position, message, hint string) {
	r.Reasons = append(r.Reasons, Reason{code, yamldoc.Problem{Position: at, Message: message, Hint: hint}})
}

// Reject returns the error for a check that ends verification at once.
func Reject(code Code, at Position, message, hint string) *Rejection {
	rejection := &Rejection{}
	rejection.add(code, at, message, hint)
	return rejection
}
