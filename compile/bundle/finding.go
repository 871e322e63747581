package bundle

import (
	"math"

	"github.com/sluice/sluice/internal/yamldoc"
)

// Finding is a PolicyFinding: a finding that statements and effects emit by name.
type Finding struct {
	Document
	Spec FindingSpec
}

// FindingSpec describes a finding, named or written inline in an effect.
type FindingSpec struct {
	Part
	Type        Field[string]
	Severity    Field[Severity]
	Label       Field[string]
	LabelSource Field[string]
	Confidence  Field[uint64] // 0 to 255, and only inline
}

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	SeverityLow      Severity = "low"
	SeverityMedium   Severity = "medium"
	SeverityHigh     Severity = "high"
	SeverityCritical Severity = "critical"
)

// readFinding reads the shared fields, and leaves ownKey to its caller.
func readFinding(m *yamldoc.Mapping, ownKey string) FindingSpec {
	m.Only("type", "severity", "label", "label_source", ownKey)
	return FindingSpec{
		Type:        m.Require("type").Text(),
		Severity:    yamldoc.Enum(m.Require("severity"), SeverityLow, SeverityMedium, SeverityHigh, SeverityCritical),
		Label:       m.Get("label").Text(),
		LabelSource: m.Get("label_source").Text(),
		Part:        partOf(m),
	}
}

func readInlineFinding(n yamldoc.Node) FindingSpec {
	m := n.Mapping()
	confidence := yamldoc.Int[uint64](m.Get("confidence"), 0, math.MaxUint8)
	finding := readFinding(m, "confidence")
	finding.Confidence = confidence
	return finding
}
