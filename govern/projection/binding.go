package projection

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/yamldoc"
)

// The reasons why a sandbox gets no policy.
var (
	ErrNoPolicy       = errors.New("the bundle has no SandboxPolicy of the name that this server gives out")
	ErrNoBinding      = errors.New("no SandboxBinding matches this creator and workspace")
	ErrCreatorUnknown = errors.New("the sandbox's policy depends on its creator, who is not known")
)

// Creator is whoever asked for a sandbox.
type Creator struct {
	// Subject and Roles are the gateway's word. Only a user has them.
	Subject string   `json:"subject,omitempty"`
	Roles   []string `json:"roles,omitempty"`
	// Labels are the creator's own choice.
	Labels map[string]string `json:"labels,omitempty"`
}

// Choice is the policy for one sandbox, and why.
type Choice struct {
	*Projection
	// Binding is the name of the SandboxBinding that matched, if the bundle has any.
	Binding string
	// Labels are those that the binding asked for.
	Labels map[string]string
	// Personal means that another creator might have got another policy.
	Personal bool
}

// binding gives a policy to the sandboxes that match all it says.
type binding struct {
	name, workspace, user, role string
	labels                      map[string]string
	policy                      *policy
}

// Choose returns the policy of the first binding that matches or, in a bundle
// without bindings, the policy called fallback. creator is nil if not known.
func (s *Set) Choose(workspace string, creator *Creator, fallback string) (Choice, error) {
	b, err := s.bindingFor(workspace, creator, fallback)
	if err != nil {
		return Choice{}, err
	}
	namesCreator := len(b.policy.personal) > 0
	choice := Choice{&b.policy.Projection, b.name, b.labels, namesCreator || len(s.bindings) > 0}
	if namesCreator {
		if creator == nil || creator.Subject == "" {
			return Choice{}, ErrCreatorUnknown
		}
		choice.Projection = b.policy.naming(creator.Subject)
	}
	return choice, nil
}

func (s *Set) bindingFor(workspace string, creator *Creator, fallback string) (binding, error) {
	if len(s.bindings) == 0 {
		if s.policies[fallback] == nil {
			return binding{}, ErrNoPolicy
		}
		return binding{policy: s.policies[fallback]}, nil
	}
	for _, b := range s.bindings {
		switch {
		case b.workspace != "" && b.workspace != workspace:
		case b.user == "" && b.role == "" && len(b.labels) == 0:
			return b, nil
		case creator == nil:
			// This one might have matched, so a later one may not stand in for it.
			return binding{}, ErrCreatorUnknown
		case b.matches(creator):
			return b, nil
		}
	}
	return binding{}, ErrNoBinding
}

func (b *binding) matches(creator *Creator) bool {
	for key, want := range b.labels {
		if got, ok := creator.Labels[key]; !ok || got != want {
			return false
		}
	}
	return (b.user == "" || b.user == creator.Subject) && (b.role == "" || slices.Contains(creator.Roles, b.role))
}

func (s *Set) readBinding(name string, root yamldoc.Node) binding {
	fields := spec(root).Fields("match", "sandbox_policy")
	match := fields.Get("match").Fields("workspace", "user", "role", "labels")
	b := binding{name: name, workspace: condition(match, "workspace"), user: condition(match, "user"), role: condition(match, "role")}
	if match.Has("labels") {
		b.labels = map[string]string{}
		labels := match.Get("labels").Mapping()
		for key := range labels.All() {
			b.labels[key] = labels.Require(key).Text().Value
		}
		switch {
		case match.Faulty():
		case len(b.labels) == 0:
			match.Get("labels").Report(`"labels" is empty`, "list the labels, or remove the key to match any")
		case b.workspace+b.user+b.role == "":
			match.Get("labels").Report("labels alone cannot choose a policy, since a sandbox's creator chooses them", `add "workspace", "user" or "role" beside them`)
		}
	}
	n := fields.Require("sandbox_policy")
	target := n.Text()
	if b.policy = s.policies[target.Value]; b.policy == nil && target.OK() {
		hint := "add a document of that kind and name"
		if len(s.policies) > 0 {
			hint = yamldoc.Suggest(target.Value, slices.Sorted(maps.Keys(s.policies)))
		}
		n.Report(fmt.Sprintf("there is no SandboxPolicy %.80q", target.Value), hint)
	}
	return b
}

// condition reads an optional key of a match. Left blank, it must not come to match everyone.
func condition(match *yamldoc.Mapping, key string) string {
	if !match.Has(key) {
		return ""
	}
	text := match.Require(key).Text()
	if text.OK() && text.Value == "" {
		match.Get(key).Report(fmt.Sprintf("%q is empty", key), "give it a value, or remove the key to match any")
	}
	return text.Value
}
