// Package projection turns a bundle's SandboxPolicies, SandboxBindings and
// providers into OpenShell's own messages, and checks them as OpenShell would.
package projection

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/wire/openshellv1"
	"github.com/sluice/sluice/internal/yamldoc"
)

// Set is all that one bundle gives OpenShell. Nothing changes it, or the messages that it returns.
type Set struct {
	policies map[string]*policy
	bindings []binding
	profiles map[string]*openshellv1.ProviderProfile
	warnings yamldoc.Problems
}

// Compile projects a bundle's documents. Its error is [yamldoc.Problems].
func Compile(retained []bundle.Retained) (*Set, error) {
	var problems yamldoc.Problems
	r := &reader{origins: map[proto.Message]origin{}}
	s := &Set{policies: map[string]*policy{}, profiles: map[string]*openshellv1.ProviderProfile{}}
	// Bindings name policies, and a native profile yields to a Provider, so each kind has its turn.
	each := func(read func(name string, root yamldoc.Node), kinds ...string) {
		for _, document := range retained {
			if slices.Contains(kinds, document.Kind) && !document.Faulty {
				read(document.Name, document.Root(&problems))
			}
		}
	}
	each(func(name string, root yamldoc.Node) { s.policies[name] = r.sandboxPolicy(name, root) }, "SandboxPolicy")
	each(func(name string, root yamldoc.Node) { s.bindings = append(s.bindings, s.readBinding(name, root)) }, "SandboxBinding")
	each(func(name string, root yamldoc.Node) { s.profiles[name] = r.provider(name, root) }, "Provider")
	each(func(name string, root yamldoc.Node) { s.addNativeProfile(r, name, root) }, "ProviderProfile", "")
	if err := problems.Err(); err != nil {
		return nil, err
	}
	s.warnings = r.warnings
	return s, nil
}

// Warnings lists what was authored but has no effect, and what some versions of OpenShell refuse.
func (s *Set) Warnings() yamldoc.Problems { return s.warnings }

// Profile returns the provider profile with that id, or nil.
func (s *Set) Profile(id string) *openshellv1.ProviderProfile { return s.profiles[id] }

// Profiles returns the provider profiles in name order.
func (s *Set) Profiles() []*openshellv1.ProviderProfile {
	profiles := make([]*openshellv1.ProviderProfile, 0, len(s.profiles))
	for _, id := range slices.Sorted(maps.Keys(s.profiles)) {
		profiles = append(profiles, s.profiles[id])
	}
	return profiles
}

// Digest returns the SHA-256 in hex of a message's encoding, with map entries in order.
func Digest(message proto.Message) string {
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(message) // fails only for text that is not UTF-8
	return hexDigest(encoded)
}

func hexDigest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
