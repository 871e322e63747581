package admission

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/govern/projection"
	"github.com/sluice/sluice/govern/provenance"
)

const (
	// maxRoleBytes keeps a token within an annotation.
	maxRoleBytes = 2048

	sandboxIntegrity = "sandbox policy integrity check failed"
)

func (c *call) modifyCreate() verdict {
	sandbox, creator := c.operation.sandbox(), c.creator()
	choice, err := c.choose(sandbox.Workspace, creator)
	// A token that vouches for a creator must say which sandbox it is for.
	if sandbox.Name == "" && choice.Personal {
		sandbox.Name = newName()
		c.add("/name", structpb.NewStringValue(sandbox.Name))
	}
	c.aboutSandbox(sandbox)
	if err != nil {
		return refuseChoice("inject_denied", err)
	}
	c.ensureObject("spec")
	return c.inject("/spec/policy", choice.Projection, sandbox, c.origin(choice))
}

// newName keeps within the 19 characters that OpenShell can route to.
func newName() string { return "sandbox-" + strings.ToLower(rand.Text()[:11]) }

// origin returns what later revisions need to choose again. With only some of the roles
// they could miss a binding that holds the creator back, so it is all of them or nothing.
func (c *call) origin(choice projection.Choice) *provenance.Origin {
	if len(c.caller["roles"]) > maxRoleBytes {
		return nil
	}
	creator := projection.Creator{Subject: c.caller.subject(), Roles: c.caller.roles(), Labels: choice.Labels}
	return &provenance.Origin{Creator: creator, UnixMicro: c.now.UnixMicro()}
}

func (c *call) validateCreate() verdict {
	sandbox := c.operation.sandbox()
	c.aboutSandbox(sandbox)
	if flaw := c.verifyToken(c.operation.object("spec").value("policy")); flaw != "" {
		return flaw.refusal(sandboxIntegrity)
	}
	choice, flaw := c.verifyChoice(sandbox, c.creator())
	if flaw == "" && !sameCreator(c.claims.Origin, c.origin(choice)) {
		flaw = wrongCreator
	}
	if flaw != "" {
		return flaw.refusal(sandboxIntegrity)
	}
	mounts := c.judgeDriverConfig(choice.DriverConfig)
	if !mounts.allowed {
		return mounts
	}
	c.note("driver_config", mounts.code)
	return allow("validate_allowed")
}

func sameCreator(a, b *provenance.Origin) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Creator.Subject == b.Creator.Subject && slices.Equal(a.Creator.Roles, b.Creator.Roles) && maps.Equal(a.Creator.Labels, b.Creator.Labels)
}

// noteCreated ties the sandbox's id to its token in the record, and retires the
// tokens of any earlier sandbox at its address.
func (c *call) noteCreated() verdict {
	metadata := c.operation.object("sandbox").object("metadata")
	c.aboutSandbox(metadata.sandbox())
	c.record.SessionID = metadata.text("id")
	c.claims, _ = c.Key.Verify(metadata.token()) // without one there is only less to record
	born := c.now.UnixMicro()
	if c.claims != nil && c.claims.Origin != nil {
		born = c.claims.Origin.UnixMicro
	}
	c.births.add(metadata.sandbox(), born)
	return allow("committed")
}
