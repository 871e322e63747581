package projection

import (
	"encoding/json/v2"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/internal/wire/driverconfigv1"
	pb "github.com/sluice/sluice/internal/wire/sandboxv1"
)

// In a middleware's config, "act: $creator" names whoever created the sandbox.
const (
	actKey          = "act"
	creatorVariable = "$creator"
)

// Projection is a SandboxPolicy as one sandbox gets it.
type Projection struct {
	Name string
	// JSON is the policy in proto3 JSON, the only form that OpenShell passes on unchanged.
	JSON *structpb.Value
	// DocumentDigest is of the policy's protobuf encoding, and SpecDigest of its JSON.
	DocumentDigest, SpecDigest string
	// DriverConfig lists the mounts that may be asked for. It is nil if the policy has no such list.
	DriverConfig *driverconfigv1.DriverConfigPolicy
}

// policy is a SandboxPolicy as authored.
type policy struct {
	Projection
	message *pb.SandboxPolicy
	// personal lists the middlewares whose config names the creator.
	personal []string
}

func newPolicy(name string, message *pb.SandboxPolicy, driverConfig *driverconfigv1.DriverConfigPolicy) *policy {
	p := &policy{Name: name, DriverConfig: driverConfig, message: message}
	p.render(message)
	for key, middleware := range message.NetworkMiddlewares {
		if middleware.Config.GetFields()[actKey].GetStringValue() == creatorVariable {
			p.personal = append(p.personal, key)
		}
	}
	return p
}

// naming returns the policy with that subject as its creator.
func (p *policy) naming(subject string) *Projection {
	message := proto.CloneOf(p.message)
	for _, key := range p.personal {
		message.NetworkMiddlewares[key].Config.Fields[actKey] = structpb.NewStringValue("user:" + subject)
	}
	projection := p.Projection
	projection.render(message)
	return &projection
}

// render cannot fail: the text of YAML and of protobuf is UTF-8, and a config came from JSON.
func (p *Projection) render(message *pb.SandboxPolicy) {
	encoded, _ := protojson.Marshal(message)
	p.JSON = new(structpb.Value)
	_ = protojson.Unmarshal(encoded, p.JSON)
	p.DocumentDigest, p.SpecDigest = Digest(message), SpecDigest(p.JSON)
}

// SpecDigest returns the SHA-256 in hex of {"policy":…} with its keys in byte order, no
// white space, and no escapes but those that JSON requires.
func SpecDigest(policy *structpb.Value) string {
	canonical, _ := json.Marshal(map[string]any{"policy": policy.AsInterface()}, json.Deterministic(true)) // every Value has a JSON form
	return hexDigest(canonical)
}
