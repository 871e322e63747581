package govern

import (
	"cmp"
	"fmt"
	"log/slog"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern/archive"
	"github.com/sluice/sluice/govern/state"
)

// candidate is a bundle that has been verified and compiled.
type candidate struct {
	identity bundle.Identity
	revision *Revision
	// The manifest is kept so that its signature can be checked again.
	manifestName string
	manifest     []byte
}

// mark is zero for a bundle that nobody vouched for, since its revision could be anything.
func (c *candidate) mark() state.Mark {
	if c.identity.KeyID == "" {
		return state.Mark{}
	}
	return state.Mark{Revision: c.identity.Revision, PayloadDigest: c.identity.PayloadDigest}
}

// adopt takes the results of reading a bundle, and puts it in force unless it is already.
func (k *Keeper) adopt(b *bundle.Bundle, err error) *Refusal {
	if b == nil {
		return refuse(err, bundle.Identity{})
	}
	if current := k.current.Load(); err == nil && current != nil && current.Digest == b.ArtifactDigest {
		return nil
	}
	revision, err := Compile(b, err)
	if err == nil {
		name := b.Contents.Manifest
		err = k.accept(&candidate{b.Identity, revision, name, b.Contents.Files[name]}, b.Contents)
	}
	return refuse(err, b.Identity)
}

// accept stores a candidate, records it and swaps it in, or else changes nothing.
func (k *Keeper) accept(c *candidate, contents bundle.Contents) error {
	k.swapMu.Lock()
	defer k.swapMu.Unlock()
	// Its key may have been withdrawn while it compiled.
	if err := k.checkSignature(c); err != nil {
		return err
	}
	if err := k.store(c, contents); err != nil {
		return err
	}
	k.accepted, k.mark = c, c.mark()
	k.publish(c.revision)
	k.recordLoaded(c)
	slog.Info("bundle loaded", "id", c.identity.ID, "revision", c.identity.Revision,
		"digest", c.identity.ArtifactDigest, "statements", c.revision.Size())
	c.revision.LogWarnings()
	return nil
}

func (k *Keeper) store(c *candidate, contents bundle.Contents) error {
	dir := k.config.State
	if dir == nil {
		return k.approve(c, k.mark)
	}
	var refused error
	packed, err := archive.Pack(contents)
	if err == nil {
		err = dir.Accept(packed, c.mark(), func(stored state.Mark) error {
			// Another process may have raised the stored mark, or someone removed it.
			if stored.Revision < k.mark.Revision {
				stored = k.mark
			}
			refused = k.approve(c, stored)
			return refused
		})
	}
	if err != nil && refused == nil {
		return bundle.Reject(CounterPersistFailed, c.position(), err.Error(), "check the state directory and its disk")
	}
	return err
}

// approve is the last step at which a swap can be called off.
func (k *Keeper) approve(c *candidate, mark state.Mark) error {
	const hint = "sign the bundle with a revision above the mark; to revert, sign the earlier files again"
	switch offered := c.mark(); {
	case offered == state.Mark{}:
	case offered.Revision < mark.Revision:
		return bundle.Reject(bundle.CounterRegression, c.position(),
			fmt.Sprintf("bundle counter %d <= high-water-mark %d", offered.Revision, mark.Revision), hint)
	case offered.Revision == mark.Revision && offered != mark:
		return bundle.Reject(CounterContentMismatch, c.position(),
			fmt.Sprintf("bundle counter %d already accepted with a different artifact", offered.Revision), hint)
	}
	if err := k.recordSwap(c); err != nil {
		return bundle.Reject(AuditUnavailable, c.position(), err.Error(), "check the audit directory and its disk")
	}
	return nil
}

func (c *candidate) position() bundle.Position {
	return bundle.Position{File: cmp.Or(c.manifestName, "unsigned bundle")}
}
