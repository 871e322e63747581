package admission

import (
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/govern/projection"
	"github.com/sluice/sluice/govern/provenance"
	"github.com/sluice/sluice/internal/audit"
	pb "github.com/sluice/sluice/internal/wire/interceptorv1"
)

// maxDriverConfigBytes bounds a claim that sluice itself does not read, so that it cannot crowd out the rest.
const maxDriverConfigBytes = 512

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// choose returns the policy for a sandbox, or the reason why there is none.
func (c *call) choose(workspace string, creator *projection.Creator) (projection.Choice, error) {
	choice, err := c.revision.Projections.Choose(workspace, creator, c.DocumentName)
	c.note("sandbox_binding", choice.Binding)
	return choice, err
}

// refuseChoice words an error from choose, under a family of codes.
func refuseChoice(family string, err error) verdict {
	code := ".no_policy"
	if errors.Is(err, projection.ErrNoBinding) {
		code = ".no_binding"
	} else if errors.Is(err, projection.ErrCreatorUnknown) {
		code = ".creator_unknown"
	}
	return refuse(family+code, err.Error())
}

// inject puts a policy at a pointer in the request, and a new token among its annotations.
func (c *call) inject(pointer string, policy *projection.Projection, sandbox provenance.Sandbox, origin *provenance.Origin) verdict {
	c.record.Type = audit.PolicyInjection
	claims := &provenance.Claims{
		BundleID: c.revision.ID, Revision: c.revision.Revision,
		DocumentDigest: policy.DocumentDigest, SpecDigest: policy.SpecDigest,
		Policy: policy.Name, Sandbox: sandbox, Origin: origin,
	}
	if encoded, err := policy.DriverConfig.MarshalVT(); err == nil && len(encoded) <= maxDriverConfigBytes {
		claims.DriverConfig = hex.EncodeToString(encoded)
	}
	token, err := c.Key.Sign(claims, c.now)
	if err != nil {
		return refuse("inject_denied.no_provenance_token", err.Error())
	}
	c.claims = claims
	c.add(pointer, policy.JSON)
	c.annotate(claims.Annotations(token))
	return allow("policy_injected")
}

// annotate makes these the request's only provenance annotations.
func (c *call) annotate(annotations map[string]string) {
	pointer := func(key string) string { return "/annotations/" + pointerEscapes.Replace(key) }
	c.ensureObject("annotations")
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		c.add(pointer(key), structpb.NewStringValue(annotations[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(c.operation.provenance())) {
		if _, own := annotations[key]; !own {
			c.patches = append(c.patches, &pb.JsonPatch{Op: "remove", Path: pointer(key)})
		}
	}
}

func (c *call) ensureObject(key string) {
	if c.operation.value(key) == nil {
		c.add("/"+key, structpb.NewStructValue(new(structpb.Struct)))
	}
}

func (c *call) add(pointer string, value *structpb.Value) {
	c.patches = append(c.patches, &pb.JsonPatch{Op: "add", Path: pointer, Value: value})
}
