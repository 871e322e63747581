package admission

import (
	"maps"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/govern/projection"
	"github.com/sluice/sluice/govern/provenance"
)

// flaw is why a request is not as admission left it. It is empty if there is none.
type flaw string

const (
	provenanceMissing flaw = "provenance_missing"
	provenanceInvalid flaw = "provenance_invalid"
	provenanceStale   flaw = "provenance_stale"
	policyChanged     flaw = "spec_digest_mismatch"
	wrongPolicy       flaw = "wrong_policy"
	wrongSandbox      flaw = "wrong_sandbox"
	wrongCreator      flaw = "wrong_creator"
	revisionLowered   flaw = "revision_lowered"
	laterMutation     flaw = "post_injection_mutation"
)

func (f flaw) refusal(reason string) verdict { return refuse("validate_denied."+string(f), reason) }

// verifyToken checks that the request's token is genuine, unexpired, of the revision in
// force, and for the policy that the request holds. It sets the call's claims.
func (c *call) verifyToken(policy *structpb.Value) flaw {
	token := c.operation.token()
	if token == "" {
		return provenanceMissing
	}
	claims, err := c.Key.Verify(token)
	if err != nil {
		return provenanceInvalid
	}
	c.claims = claims
	switch {
	case claims.SpecDigest == "" || !maps.Equal(c.operation.provenance(), claims.Annotations(token)):
		return provenanceInvalid
	case claims.Revision != c.revision.Revision || claims.BundleID != c.revision.ID || claims.HasExpired(c.now):
		return provenanceStale
	case claims.SpecDigest != projection.SpecDigest(policy):
		return policyChanged
	}
	return ""
}

// verifyChoice checks that the verified token is the one that this sandbox and creator
// would get now. Being genuine is not enough, since it could be another team's.
func (c *call) verifyChoice(sandbox provenance.Sandbox, creator *projection.Creator) (projection.Choice, flaw) {
	choice, err := c.choose(sandbox.Workspace, creator)
	switch {
	case err != nil || choice.Name != c.claims.Policy || choice.SpecDigest != c.claims.SpecDigest:
		return choice, wrongPolicy
	case c.claims.Sandbox != sandbox:
		return choice, wrongSandbox
	}
	return choice, ""
}
