package admission

import (
	"cmp"
	"fmt"
	"strconv"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/govern/provenance"
	"github.com/sluice/sluice/internal/wire/openshellv1"
)

var profilesAllowed = allow("provider_profiles_allowed")

func (c *call) validateProviderCreate() verdict { return c.judgeProviderType(c.readProviderType()) }

// validateProviderUpdate relies on OpenShell, which never changes a provider's type.
func (c *call) validateProviderUpdate() verdict {
	if kind := c.readProviderType(); kind != "" {
		return c.judgeProviderType(kind)
	}
	return allow("provider_type_unchanged")
}

func (c *call) readProviderType() string {
	provider := c.operation.object("provider")
	kind := provider.text("type")
	c.about("provider", cmp.Or(provider.object("metadata").text("name"), kind))
	c.note("provider_type", kind)
	return kind
}

func (c *call) judgeProviderType(kind string) verdict {
	if c.revision.Projections.Profile(kind) == nil {
		return refuse("govern_denied.unmanaged_provider_type", fmt.Sprintf("provider type '%.128s' is not a bundle-managed profile", kind))
	}
	return allow("provider_type_allowed")
}

// refuseAttachment cannot be more exact: a provider's endpoints join the sandbox's
// policy, and the request gives only a name, which says nothing of them.
func (c *call) refuseAttachment() verdict {
	c.aboutSandbox(c.operation.sandbox())
	c.note("provider", c.operation.text("provider", "providerName"))
	return refuse("govern_denied.provider_attachment", "a sandbox keeps the providers that it was created with; create a new sandbox to change them")
}

func (c *call) validateImport() verdict {
	for _, item := range c.operation.list("profiles") {
		profile := objectOf(item).value("profile")
		if v := c.judgeProfile(objectOf(profile).text("id"), profile); !v.allowed {
			return v
		}
	}
	return profilesAllowed
}

func (c *call) validateProfileUpdate() verdict {
	return c.judgeProfile(c.operation.text("id"), c.operation.object("profile").value("profile"))
}

// judgeProfile lets only the bundle's own profile be stored under an id.
func (c *call) judgeProfile(id string, proposed *structpb.Value) verdict {
	c.about("provider_profile", id)
	managed := c.revision.Projections.Profile(id)
	if managed == nil {
		return refuse("govern_denied.unmanaged_provider_profile", fmt.Sprintf("provider profile '%.128s' is not managed by the APF bundle", id))
	}
	if !isCopy(proposed, managed) {
		return refuse("govern_denied.profile_content_mismatch", fmt.Sprintf("provider profile '%.128s' content does not match the APF bundle", id))
	}
	for key, value := range objectOf(proposed).provenance() {
		if value != managed.Annotations[key] && !c.isRevisionMark(key, value) {
			return refuse("govern_denied.profile_annotation", fmt.Sprintf("provider profile '%.128s' may not have %.128q set to %.32q under revision %d", id, key, value, c.revision.Revision))
		}
	}
	return profilesAllowed
}

// isRevisionMark reports whether an annotation is one that a refresher could have written.
// Refreshers leave a profile of a later revision alone, so such a mark would pin it.
func (c *call) isRevisionMark(key, value string) bool {
	revision, err := strconv.ParseUint(value, 10, 64)
	return key == provenance.AnnotationPolicyVersion && err == nil && revision <= c.revision.Revision
}

// isCopy ignores the gateway's bookkeeping. A field that sluice does not know is a difference.
func isCopy(proposed *structpb.Value, managed *openshellv1.ProviderProfile) bool {
	var profile openshellv1.ProviderProfile
	encoded, err := protojson.Marshal(proposed)
	if err != nil || protojson.Unmarshal(encoded, &profile) != nil {
		return false
	}
	profile.ResourceVersion, profile.Annotations = managed.ResourceVersion, managed.Annotations
	return proto.Equal(&profile, managed)
}

func (c *call) validateAnalysis() verdict {
	c.aboutSandbox(c.operation.sandbox())
	if c.operation.text("analysisMode", "analysis_mode") == "agent_authored" {
		return refuse("govern_denied.agent_authored_proposal", "agent-authored policy proposals are not permitted; policy is managed by APF")
	}
	return allow("policy_analysis_allowed")
}
