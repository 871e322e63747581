package admission

import (
	"maps"

	"github.com/sluice/sluice/govern/provenance"
	"github.com/sluice/sluice/internal/audit"
	pb "github.com/sluice/sluice/internal/wire/interceptorv1"
)

// verdict is the answer to a call. The zero value refuses.
type verdict struct {
	allowed bool
	// code is for the record, and reason for the caller.
	code, reason string
}

func allow(code string) verdict          { return verdict{allowed: true, code: code} }
func refuse(code, reason string) verdict { return verdict{code: code, reason: reason} }

var (
	bundleExpired    = refuse("bundle_expired", "the policy bundle has expired")
	auditUnavailable = refuse("audit_unavailable", "the audit log cannot be written")
	unknownOperation = refuse("govern_denied.unknown_operation", "this operation or phase is not one that policy can judge")
	profileDeletion  = refuse("govern_denied.profile_delete", "provider profiles are bundle-managed; delete is not permitted")
	draftApproval    = refuse("govern_denied.draft_approval", "policy proposal approval is not permitted; policy is managed by APF")
)

// begin starts the call's record.
func (c *call) begin(b *binding, method string) {
	c.record = audit.Event{
		Type: b.eventType, Verb: b.verb, Policy: c.revision.Audit,
		UserID: c.caller.subject(), SessionID: c.caller["sandbox_id"],
		ResourceType: "openshell.gateway", ResourceID: method,
	}
	c.note("rpc", method)
	c.note("binding_id", b.id)
}

// about names the object of the call in its record.
func (c *call) about(kind, name string) {
	c.record.ResourceType, c.record.ResourceID = "openshell."+kind, name
}

func (c *call) aboutSandbox(sandbox provenance.Sandbox) {
	c.about("sandbox", sandbox.Name)
	c.note("workspace", sandbox.Workspace)
}

func (c *call) note(key, value string) {
	c.record.Details = append(c.record.Details, audit.Detail{Key: key, Value: value})
}

// finish records the verdict.
func (c *call) finish(v verdict) error {
	c.record.Outcome, c.record.ReasonCode, c.record.ErrorMessage = audit.Refused, "interceptor."+v.code, v.reason
	if v.allowed {
		c.record.Outcome = audit.Success
		for _, patch := range c.patches {
			c.record.Patches = append(c.record.Patches, audit.Patch{Op: patch.Op, Path: patch.Path})
		}
	}
	if c.claims != nil {
		c.record.CorrelationID = c.claims.ID
		c.note("sandbox_policy", c.claims.Policy)
		c.note("document_digest", c.claims.DocumentDigest)
		c.note("spec_digest", c.claims.SpecDigest)
	}
	return c.Log.AppendEvent(&c.record)
}

func (c *call) result(b *binding, v verdict) *pb.InterceptorResult {
	logged := map[string]string{}
	if c.claims != nil {
		logged[provenance.AnnotationCorrelationID] = c.claims.ID
		logged[provenance.AnnotationDocumentDigest] = c.claims.DocumentDigest
	}
	result := &pb.InterceptorResult{Allowed: v.allowed, Reason: v.reason, LogAnnotations: logged}
	if !v.allowed {
		result.StatusCode = "PERMISSION_DENIED"
		logged[provenance.AnnotationPrefix+"binding-id"] = b.id
	} else if c.claims != nil {
		result.Patches = c.patches
		logged[provenance.AnnotationSigner] = c.claims.Subject
		logged[provenance.AnnotationPrefix+"sandbox-id"] = c.claims.Sandbox.Name
		logged[provenance.AnnotationValidUntil] = c.claims.Annotations("")[provenance.AnnotationValidUntil]
	}
	maps.DeleteFunc(logged, func(_, value string) bool { return value == "" })
	return result
}
