package admission

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sluice/sluice/govern/projection"
	"github.com/sluice/sluice/govern/provenance"
)

const (
	approvalSetting = "proposal_approval_mode"

	configIntegrity = "config policy integrity check failed"
	approvalManaged = "approval mode is managed by APF"
)

// update is what an UpdateConfig asks for.
type update struct {
	sandbox                     provenance.Sandbox
	setting                     string
	hasPolicy, merges, isGlobal bool
}

func (c *call) readUpdate() update {
	u := update{
		sandbox:   c.operation.sandbox(),
		setting:   strings.TrimSpace(c.operation.text("settingKey", "setting_key")), // as OpenShell does
		hasPolicy: c.operation.value("policy") != nil,
		merges:    len(c.operation.list("mergeOperations", "merge_operations")) > 0,
		isGlobal:  c.operation.value("global").GetBoolValue(),
	}
	c.aboutSandbox(u.sandbox)
	c.note("setting", u.setting)
	return u
}

func (u update) isSettingOnly() bool { return u.setting != "" && !u.hasPolicy && !u.merges }

// modifyUpdate fills a bare request with the policy that the sandbox's creator would get now.
func (c *call) modifyUpdate() verdict {
	u, shown := c.readUpdate(), c.operation.token()
	switch {
	case u.setting == approvalSetting:
		return refuse("govern_denied.approval_mode_change", approvalManaged)
	case u.isSettingOnly():
		return allow("setting_allowed")
	case u.hasPolicy || u.merges:
		return refuse("govern_denied.direct_policy_mutation", "direct policy mutation not permitted; policy is managed by APF")
	case u.isGlobal:
		return refuse("govern_denied.global_policy", "a global policy is not permitted; each sandbox has its own")
	}
	if has := provenance.UnverifiedRevision(shown); has > c.revision.Revision {
		return refuse("govern_denied.revision_lowered", fmt.Sprintf("the sandbox has revision %d, and this server has only %d", has, c.revision.Revision))
	}
	origin := c.originShown(shown, u.sandbox)
	choice, err := c.choose(u.sandbox.Workspace, creatorOf(origin))
	if err != nil {
		return refuseChoice("govern_denied", err)
	}
	return c.inject("/policy", choice.Projection, u.sandbox, origin)
}

// originShown returns the origin in a token of any revision, if it can be taken for this very sandbox's.
func (c *call) originShown(token string, sandbox provenance.Sandbox) *provenance.Origin {
	claims, err := c.Key.Verify(token)
	var doubt string
	switch {
	case token == "":
		doubt = "no token was shown"
	case err != nil:
		doubt = "the token is not this server's"
	case claims.Sandbox != sandbox || sandbox.Name == "":
		doubt = "the token does not name this sandbox"
	case claims.Origin == nil:
		doubt = "the token names no creator"
	case c.births.isPast(sandbox, claims.Origin):
		doubt = "the token is of an earlier sandbox of this name"
	case c.RefresherSubject != "" && c.caller.subject() != c.RefresherSubject:
		doubt = "only the refresher may show a token"
	default:
		return claims.Origin
	}
	c.note("creator_unknown", doubt)
	return nil
}

func creatorOf(origin *provenance.Origin) *projection.Creator {
	if origin == nil {
		return nil
	}
	return &origin.Creator
}

func (c *call) validateUpdate() verdict {
	u := c.readUpdate()
	switch {
	case !u.isSettingOnly():
		if flaw := c.verifyUpdate(u); flaw != "" {
			return flaw.refusal(configIntegrity)
		}
		return allow("validate_allowed")
	// OpenShell would store these over the sandbox's own.
	case len(c.operation.provenance()) > 0:
		return laterMutation.refusal(configIntegrity)
	case u.setting == approvalSetting:
		return refuse("validate_denied.approval_mode_change", approvalManaged)
	}
	return allow("setting_allowed")
}

func (c *call) verifyUpdate(u update) flaw {
	if flaw := c.verifyToken(c.operation.value("policy")); flaw != "" {
		return flaw
	}
	if u.setting != "" || u.merges || u.isGlobal {
		return laterMutation
	}
	origin := c.claims.Origin
	if _, flaw := c.verifyChoice(u.sandbox, creatorOf(origin)); flaw != "" {
		return flaw
	}
	if origin != nil && c.births.isPast(u.sandbox, origin) {
		return wrongSandbox
	}
	return c.verifyStored(origin)
}

// verifyStored holds the request to the token that the sandbox really has, where
// OpenShell says which that is. The one that the caller showed may be any.
func (c *call) verifyStored(origin *provenance.Origin) flaw {
	state := c.currentState
	token := cmp.Or(state.token(), state.object("metadata").token(), state.object("sandbox").object("metadata").token())
	if provenance.UnverifiedRevision(token) > c.revision.Revision {
		return revisionLowered
	}
	if token == "" || origin == nil {
		return ""
	}
	if stored, err := c.Key.Verify(token); err != nil || !sameCreator(stored.Origin, origin) {
		return wrongCreator
	}
	return ""
}

// noteUpdated records that a token, and with it a policy, has been stored.
func (c *call) noteUpdated() verdict {
	if c.claims, _ = c.Key.Verify(c.operation.token()); c.claims != nil {
		c.aboutSandbox(c.claims.Sandbox)
	}
	return allow("committed")
}
