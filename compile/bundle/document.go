package bundle

import "github.com/sluice/sluice/internal/yamldoc"

// Document is what documents of every kind have.
type Document struct {
	Name string
	// Position is that of the name.
	Position Position
	// Faulty means that a problem in the document has been reported. Its parts
	// and fields say which of them are affected; the others are sound.
	Faulty bool
}

// Part is what every mapping within a spec has.
type Part struct {
	Position Position
	// Faulty means that a problem in the part has been reported.
	Faulty bool
}

// partOf describes a mapping once all its fields have been read.
func partOf(m *yamldoc.Mapping) Part { return Part{Position: m.Position(), Faulty: m.Faulty()} }

// Retained is a SandboxPolicy, SandboxBinding, Provider, ProviderProfile, HostTool
// or native OpenShell provider profile, accepted without a look at its contents.
type Retained struct {
	Document
	// Kind is empty for a native profile, whose id counts among the names of
	// ProviderProfiles.
	Kind string

	root yamldoc.Node
}

// Root returns the whole document, for a reader that reports to problems.
func (r Retained) Root(problems *yamldoc.Problems) yamldoc.Node { return r.root.ReportingTo(problems) }
