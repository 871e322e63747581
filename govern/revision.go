package govern

import (
	"errors"
	"log/slog"
	"slices"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern/projection"
)

// Revision is one bundle, compiled whole. Nothing changes it.
type Revision struct {
	*compile.Snapshot
	Projections *projection.Set
	// Verified means that its signature was checked against a trust root.
	Verified bool
	// Withdrawn means that the key which signed the bundle is no longer trusted.
	// ExpiresAt is then long past, so that every entrance denies.
	Withdrawn bool
}

// Compile takes the results of reading a bundle, and makes of it all that a server
// needs. The mistakes of every stage come back together, as [bundle.Problems].
func Compile(b *bundle.Bundle, readErr error) (*Revision, error) {
	if b == nil {
		return nil, readErr
	}
	snapshot, compileErr := compile.FromReading(b, readErr)
	projections, projectErr := projection.Compile(b.Retained)
	inPolicy, _ := errors.AsType[bundle.Problems](compileErr)
	inProjections, _ := errors.AsType[bundle.Problems](projectErr)
	if compileErr != nil || projectErr != nil {
		return nil, slices.Concat(inPolicy, inProjections)
	}
	return &Revision{Snapshot: snapshot, Projections: projections, Verified: b.KeyID != ""}, nil
}

// LogWarnings logs what loaded but may not be what the bundle's author meant.
func (r *Revision) LogWarnings() {
	const most = 20
	warnings := slices.Concat(r.Projections.Warnings(), r.Warnings)
	for _, warning := range warnings[:min(len(warnings), most)] {
		slog.Warn(warning.Message, "at", warning.Position.String(), "hint", warning.Hint)
	}
	if len(warnings) > most {
		slog.Warn("the bundle has more warnings", "count", len(warnings)-most)
	}
}
