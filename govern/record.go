package govern

import (
	"log/slog"

	"github.com/sluice/sluice/internal/audit"
)

// Log is an audit log.
type Log interface{ AppendEvent(*audit.Event) error }

// Logs are where a Keeper's records go.
type Logs struct {
	// Gateway is told what comes into force, and Service everything else.
	Gateway, Service Log
}

// Reason codes.
const (
	activated      = "policy.bundle_activated"
	hotSwapped     = "policy.bundle_hot_swapped"
	rejectedPrefix = "policy.bundle_rejected."
)

// recordSwap writes the records without which a candidate may not come into force.
func (k *Keeper) recordSwap(c *candidate) error {
	// An attempt that fails at the second record is repeated, but the first need not be.
	if c.identity.KeyID != "" && c.identity != k.verified {
		err := k.logs.Service.AppendEvent(&audit.Event{
			Type: audit.PolicyVerification, Outcome: audit.Success, ReasonCode: "policy.bundle_verified", Policy: c.revision.Audit,
		})
		if err != nil {
			return err
		}
		k.verified = c.identity
	}
	if k.accepted == nil {
		return k.recordActivation(activated, c.revision)
	}
	return k.recordActivation(hotSwapped, c.revision)
}

func (k *Keeper) recordActivation(code string, revision *Revision) error {
	return k.logs.Gateway.AppendEvent(&audit.Event{Type: audit.PolicyActivation, Outcome: audit.Success, ReasonCode: code, Policy: revision.Audit})
}

func (k *Keeper) recordLoaded(c *candidate) {
	k.note(&audit.Event{Type: audit.PolicyActivation, Outcome: audit.Success, ReasonCode: "policy.bundle_loaded", Policy: c.revision.Audit})
}

func (k *Keeper) recordRefusal(r *Refusal) error {
	event := &audit.Event{
		Type: audit.PolicyVerification, Outcome: r.outcome(), ReasonCode: rejectedPrefix + string(r.Code()), ErrorMessage: r.Error(),
		Policy: audit.NewPolicy(r.offered.ArtifactDigest, r.offered.Revision, r.offered.ID, r.offered.KeyID),
	}
	if r.Code() == CounterPersistFailed || r.Code() == AuditUnavailable {
		event.Type = audit.PolicyActivation
	}
	for _, code := range r.codes {
		event.RejectionReasons = append(event.RejectionReasons, string(code))
	}
	return k.logs.Service.AppendEvent(event)
}

func (r *Refusal) outcome() string {
	if r.Operational() {
		return audit.Failure
	}
	return audit.Refused
}

func (k *Keeper) recordRefresh(user string, outcome Outcome) {
	event := &audit.Event{
		Type: audit.PolicyRefresh, Outcome: audit.Success, ReasonCode: "policy.refresh_triggered", Policy: outcome.InForce.Audit, UserID: user,
	}
	if r := outcome.Refusal; r != nil {
		event.Outcome, event.ErrorMessage = r.outcome(), r.Error()
	}
	k.note(event)
}

func (k *Keeper) recordTrustChange() {
	slog.Info("trust roots reloaded")
	k.note(&audit.Event{Type: audit.PolicyRefresh, Outcome: audit.Success, ReasonCode: "policy.trust_roots_reloaded"})
}

func (k *Keeper) recordTrustFault(err error) {
	slog.Error("not all trust roots can be used", "error", err)
	k.note(&audit.Event{Type: audit.PolicyRefresh, Outcome: audit.Failure, ReasonCode: "policy.trust_roots_unusable", ErrorMessage: err.Error()})
}

func (k *Keeper) recordWithdrawal(cause error) {
	slog.Error("denying every request: the key of the bundle in force has been withdrawn", "key", k.accepted.identity.KeyID)
	k.note(&audit.Event{
		Type: audit.PolicyActivation, Outcome: audit.Refused, ReasonCode: rejectedPrefix + "trust_root_withdrawn",
		Policy: k.accepted.revision.Audit, ErrorMessage: cause.Error(),
	})
}

// note records what has already happened, and so cannot depend on its record.
func (k *Keeper) note(event *audit.Event) {
	if err := k.logs.Service.AppendEvent(event); err != nil {
		slog.Error("an audit record is lost", "code", event.ReasonCode, "error", err)
	}
}
