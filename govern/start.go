package govern

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern/archive"
)

// Start puts the first bundle in force. In order of preference that is the source's,
// the last good one, and the source's if its only fault is to have expired.
func (k *Keeper) Start(ctx context.Context, logs Logs) error {
	k.logs = logs
	if k.config.Source == nil {
		return k.recordActivation(activated, k.Current())
	}
	if err := k.loadTrust(); err != nil {
		return err
	}
	k.status.answered.Store(new(time.Now()))
	_, refusal := k.poll(ctx, true)
	if refusal == nil {
		return nil
	}
	err := k.startFromLastGood()
	if err == nil {
		slog.Warn("serving the last good bundle", "code", refusal.Code(), "error", refusal)
		return nil
	}
	if refusal.onlyExpired() {
		b, readErr := k.config.Source.Read(ctx, k.anyTime())
		if refusal = k.adopt(b, readErr); refusal == nil {
			return nil
		}
	}
	return errors.Join(refusal, ignoreAbsence(err))
}

func (k *Keeper) loadTrust() error {
	if k.config.TrustRootDir == "" {
		return nil
	}
	if k.config.State == nil {
		slog.Warn("without --state-dir a restart forgets the highest revision, and would accept an older one")
	}
	trust, err := bundle.LoadTrustRoots(k.config.TrustRootDir)
	k.trust.Store(trust)
	return err
}

// anyTime opens bundles outside their validity too. The entrances deny by an expired one.
func (k *Keeper) anyTime() bundle.Opener { return bundle.Opener{Trust: k.trust.Load()} }

// startFromLastGood puts the stored bundle through the same checks as a new one.
func (k *Keeper) startFromLastGood() error {
	if k.config.State == nil {
		return fs.ErrNotExist
	}
	packed, path, err := k.config.State.LastGood()
	if err != nil {
		return err
	}
	contents, err := archive.Unpack(packed)
	if err != nil {
		return fmt.Errorf("the last good bundle, %s, is damaged: %w", path, err)
	}
	if refusal := k.adopt(k.anyTime().Contents(contents, path)); refusal != nil {
		_ = k.recordRefusal(refusal) // the start fails, or the next record does
		return fmt.Errorf("the last good bundle is refused too:\n%w", refusal)
	}
	return nil
}

func ignoreAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
