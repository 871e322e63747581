package bundle

import (
	"fmt"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/parallel"
	"github.com/sluice/sluice/internal/yamldoc"
)

const (
	kindManifest        = "PolicyBundle"
	kindRule            = "PolicyRule"
	kindAnnotator       = "PolicyAnnotator"
	kindEffect          = "PolicyEffect"
	kindFinding         = "PolicyFinding"
	kindServer          = "Server"
	kindToolPolicy      = "ToolPolicy"
	kindProviderProfile = "ProviderProfile"
	kindSandboxBinding  = "SandboxBinding"
)

var (
	policyKinds   = []string{kindRule, kindAnnotator, kindEffect, kindFinding, kindServer, kindToolPolicy}
	retainedKinds = []string{"SandboxPolicy", kindSandboxBinding, "Provider", kindProviderProfile, "HostTool"}
	// ownKinds are sluice's and not APF's.
	ownKinds = []string{kindServer, kindToolPolicy, kindSandboxBinding}
)

// contents is what one file holds.
type contents struct {
	documents Bundle
	names     []documentName
	manifests []Position
	problems  Problems
}

type documentName struct {
	kind string
	name Field[string]
}

func (c *contents) isManifest() bool { return len(c.manifests) > 0 && len(c.names) == 0 }

// load adds the documents of members to b. listed says that a manifest named them.
func (f *folder) load(b *Bundle, members []member, listed bool) ([]*contents, Problems) {
	parsed := parallel.Map(f.workers(), members, f.parse)
	var problems Problems
	firstUse := map[[2]string]Position{}
	for _, c := range parsed {
		b.Rules = append(b.Rules, c.documents.Rules...)
		b.Annotators = append(b.Annotators, c.documents.Annotators...)
		b.Effects = append(b.Effects, c.documents.Effects...)
		b.Findings = append(b.Findings, c.documents.Findings...)
		b.Servers = append(b.Servers, c.documents.Servers...)
		b.ToolPolicies = append(b.ToolPolicies, c.documents.ToolPolicies...)
		b.Retained = append(b.Retained, c.documents.Retained...)
		b.Incomplete = b.Incomplete || c.documents.Incomplete
		problems = append(problems, c.problems...)
		if listed && len(c.manifests) > 0 {
			problems.Add(c.manifests[0], "a manifest cannot be a member of a bundle", "list its members in place of it")
		}
		for _, n := range c.names {
			key := [2]string{n.kind, n.name.Value}
			if first, taken := firstUse[key]; taken {
				problems.Add(n.name.Position, fmt.Sprintf("duplicate %s name %.80q", n.kind, n.name.Value),
					fmt.Sprintf("it is also used at %s; rename one of them", first))
			} else {
				firstUse[key] = n.name.Position
			}
		}
	}
	return parsed, problems
}

func (f *folder) parse(m member) *contents {
	c := &contents{}
	if m.err != nil {
		c.problems.Add(Position{File: f.display(m.path)}, "cannot read: "+m.err.Error(), unreadableHint)
		c.documents.Incomplete = true
		return c
	}
	var signature *yamldoc.Mapping
	for root := range yamldoc.Documents(f.display(m.path), m.data, &c.problems) {
		if signature != nil {
			c.problems.Add(signature.Position(), "a signature must be the last document of its file", "remove it, or sign the file again")
			signature = nil
		}
		if top := root.Mapping(); isSignature(top) {
			signature = top
		} else {
			c.add(root, top)
		}
	}
	return c
}

// isSignature rules out a kind and a spec, so that policy which has run into
// a signature for want of a "---" is not dropped with it.
func isSignature(top *yamldoc.Mapping) bool {
	schema := top.Get("schema")
	return !top.Has("kind") && !top.Has("spec") && schema.Type() == yamldoc.String && schema.Text().Value == signatureSchema
}

// add routes a document by its kind.
func (c *contents) add(root yamldoc.Node, top *yamldoc.Mapping) {
	if !top.Has("kind") && top.Has("id") && top.Has("endpoints") {
		c.retain("", c.claimName(kindProviderProfile, top.Require("id")), root)
		return
	}
	kind := top.Require("kind").Text()
	if slices.Contains(ownKinds, kind.Value) {
		yamldoc.Enum(top.Require("apiVersion"), "sluice/v1")
	}
	switch {
	case kind.Faulty:
		c.documents.Incomplete = true
	case kind.Value == kindManifest:
		c.manifests = append(c.manifests, kind.Position)
	case slices.Contains(policyKinds, kind.Value):
		c.addPolicy(kind.Value, top)
	case slices.Contains(retainedKinds, kind.Value):
		c.retain(kind.Value, c.claimName(kind.Value, top.Require("metadata").Mapping().Require("name")), root)
	default:
		c.problems.Add(kind.Position, fmt.Sprintf("unknown kind %.80q", kind.Value),
			yamldoc.Suggest(kind.Value, slices.Concat(policyKinds, retainedKinds)))
		c.documents.Incomplete = true
	}
}

func (c *contents) addPolicy(kind string, top *yamldoc.Mapping) {
	top.Only("apiVersion", "kind", "metadata", "spec")
	metadata := top.Require("metadata").Mapping()
	name := c.claimName(kind, metadata.Require("name"))
	metadata.Get("title").Text()
	metadata.Get("description").Text()
	yamldoc.Int[uint64](metadata.Get("version"), 0, math.MaxUint32)
	spec := top.Require("spec").Mapping()
	spec.Get("description").Text()

	// Whether a document is faulty is known only once its spec has been read.
	identity := func() Document { return Document{Name: name.Value, Position: name.Position, Faulty: top.Faulty()} }
	switch b := &c.documents; kind {
	case kindRule:
		rule := readRule(spec)
		rule.Document = identity()
		b.Rules = append(b.Rules, rule)
	case kindAnnotator:
		annotations := readAnnotations(spec)
		b.Annotators = append(b.Annotators, Annotator{Document: identity(), Annotations: annotations})
	case kindEffect:
		effect := readEffect(spec)
		effect.Document = identity()
		b.Effects = append(b.Effects, effect)
	case kindFinding:
		finding := readFinding(spec, "description")
		b.Findings = append(b.Findings, Finding{Document: identity(), Spec: finding})
	case kindServer:
		server := readServer(spec)
		server.Document = identity()
		b.Servers = append(b.Servers, server)
	case kindToolPolicy:
		policy := readToolPolicy(spec)
		policy.Document = identity()
		b.ToolPolicies = append(b.ToolPolicies, policy)
	}
}

func (c *contents) retain(kind string, name Field[string], root yamldoc.Node) {
	c.documents.Retained = append(c.documents.Retained, Retained{
		Name:     name.Value,
		Position: name.Position,
		Faulty:   name.Faulty,
		Kind:     kind,
		root:     root,
	})
}

// claimName reads a document's name and notes it for the check of uniqueness.
func (c *contents) claimName(kind string, n yamldoc.Node) Field[string] {
	name := n.Text()
	if name.OK() && name.Value == "" {
		n.Report("the name is empty", "give the document a name that no other "+kind+" has")
		name.Faulty = true
	}
	if name.Faulty {
		c.documents.Incomplete = true
	} else {
		c.names = append(c.names, documentName{kind, name})
	}
	return name
}
