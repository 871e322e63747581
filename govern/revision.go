package govern

import (
	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/compile/bundle"
)

// Revision is one bundle, compiled whole. Nothing changes it.
type Revision struct {
	*compile.Snapshot
	// Withdrawn means that the key which signed the bundle is no longer trusted.
	// ExpiresAt is then long past, so that every entrance denies.
	Withdrawn bool
}

// Compile takes the results of reading a bundle, and makes of it all that a server
// needs. The mistakes of every stage come back together, as [bundle.Problems].
func Compile(b *bundle.Bundle, readErr error) (*Revision, error) {
	snapshot, err := compile.FromReading(b, readErr)
	if err != nil {
		return nil, err
	}
	return &Revision{Snapshot: snapshot}, nil
}
