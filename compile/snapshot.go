// Package compile turns a bundle's documents into a Snapshot: everything about a
// policy that can be worked out before a request arrives.
package compile

import (
	"errors"
	"io/fs"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/index"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/eval"
)

// Snapshot is one compiled bundle. Nothing changes it, so any number of
// requests may read it at once. Pass it to pipeline.Decider.
type Snapshot struct {
	// These identify the bundle. Only Digest is set for one without a manifest.
	ID        string
	Revision  uint64
	Digest    string
	ExpiresAt time.Time
	// Audit is the same identity, rendered for records.
	Audit audit.Policy

	// Statements are those of every rule, in bundle order.
	Statements []Statement
	Index      *index.Index
	Layout     eval.Layout
	Annotators
	// Tools is nil for a bundle without a Server or a ToolPolicy.
	Tools *Tools

	// Warnings point at what loads but may not be what its author meant.
	Warnings bundle.Problems
	// Retained are the documents that play no part in deciding a request.
	Retained []bundle.Retained

	capabilityRules []string
	capabilityNames *index.Substrings
}

// AlwaysChecked returns how many statements the index can never rule out.
func (s *Snapshot) AlwaysChecked() int {
	if s.Tools == nil {
		return len(s.Index.AlwaysChecked())
	}
	return len(s.Index.AlwaysChecked()) + len(s.Tools.Index.AlwaysChecked())
}

// Size returns the number of statements, in both dialects.
func (s *Snapshot) Size() int {
	if s.Tools == nil {
		return len(s.Statements)
	}
	return len(s.Statements) + len(s.Tools.Statements)
}

// RuleNaming returns the first capability rule whose name holds the tool's.
func (s *Snapshot) RuleNaming(tool string) (name string, found bool) {
	i, found := s.capabilityNames.First(tool)
	if !found {
		return "", false
	}
	return s.capabilityRules[i], true
}

// Open reads a bundle as bundle.Open does, and compiles it.
func Open(path string, trust *bundle.TrustRoots, now time.Time) (*Snapshot, error) {
	return FromReading(bundle.Open(path, trust, now))
}

// ReadDir reads an unsigned bundle as bundle.ReadDir does, and compiles it.
func ReadDir(fsys fs.FS, name string) (*Snapshot, error) {
	return FromReading(bundle.ReadDir(fsys, name))
}

// FromReading takes the results of reading a bundle. It compiles what could be read
// even of a faulty one, so that every mistake is reported in one go.
func FromReading(b *bundle.Bundle, err error) (*Snapshot, error) {
	problems, inDocuments := errors.AsType[bundle.Problems](err)
	if b == nil || err != nil && !inDocuments {
		return nil, err
	}
	return compile(b, problems)
}

// compiler holds what is needed only while a bundle compiles.
type compiler struct {
	*Snapshot
	problems bundle.Problems
	// incomplete says that an unknown name may be in a document that is unreadable.
	incomplete bool

	cedar       *eval.Compiler
	index       index.Builder
	annotations map[string]int
	selectors   map[string]*selectorDraft
	findings    map[string]*Finding
	effects     map[string]*Effect
}

func compile(b *bundle.Bundle, problems bundle.Problems) (*Snapshot, error) {
	c := compiler{
		Snapshot: &Snapshot{
			ID: b.ID, Revision: b.Revision, Digest: b.ArtifactDigest, ExpiresAt: b.ExpiresAt,
			Audit:    audit.NewPolicy(b.ArtifactDigest, b.Revision, b.ID, b.KeyID),
			Retained: b.Retained,
		},
		problems: problems, incomplete: b.Incomplete,
		annotations: map[string]int{}, selectors: map[string]*selectorDraft{},
		findings: map[string]*Finding{}, effects: map[string]*Effect{},
	}
	c.cedar = eval.NewCompiler(&c.Layout)
	c.annotators(b.Annotators)
	variables := c.variables()
	for _, finding := range b.Findings {
		c.findings[finding.Name] = c.finding(finding.Spec)
	}
	for i := range b.Effects {
		c.effects[b.Effects[i].Name] = c.effect(&b.Effects[i])
	}
	c.rules(b.Rules, variables)
	c.Tools = c.tools(b.Servers, b.ToolPolicies)
	if err := c.problems.Err(); err != nil {
		return nil, err
	}
	c.Index = c.index.Build()
	c.capabilityNames = index.NewSubstrings(c.capabilityRules)
	return c.Snapshot, nil
}
