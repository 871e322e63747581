package govern

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern/source"
)

// warden is what one review of the trust roots leaves for the next.
type warden struct {
	sync.Mutex
	// complaint is the fault of the directory that was last reported.
	complaint string
}

// reviewTrust follows the trust root directory. A file that holds no usable key is
// left out, so that it cannot hold up the withdrawal of another. A directory that
// cannot be listed changes nothing.
func (k *Keeper) reviewTrust() {
	k.warden.Lock()
	defer k.warden.Unlock()
	roots, err := bundle.LoadTrustRoots(k.config.TrustRootDir)
	if roots != nil && !roots.Equal(k.trust.Load()) {
		// A key file that is being rewritten must not count as withdrawn.
		time.Sleep(source.SettleTime)
		if again, _ := bundle.LoadTrustRoots(k.config.TrustRootDir); again == nil || !again.Equal(roots) {
			return
		}
		k.trust.Store(roots)
		k.recordTrustChange()
		k.reviewSignature()
	} else if k.Current().Withdrawn {
		k.reviewSignature() // its return may be waiting for the audit log
	}
	if complaint := fmt.Sprint(err); complaint != k.warden.complaint {
		k.warden.complaint = complaint
		if err != nil {
			k.recordTrustFault(err)
		}
	}
}

// reviewSignature stops the bundle in force from deciding while its key is not
// trusted. Keys are withdrawn when they are stolen, and the bundle may be the thief's.
func (k *Keeper) reviewSignature() {
	k.swapMu.Lock()
	defer k.swapMu.Unlock()
	switch err, withdrawn := k.checkSignature(k.accepted), k.Current().Withdrawn; {
	case err != nil && !withdrawn:
		// This swap can only deny more, so it does not wait for its record.
		k.publish(k.accepted.revision.withdrawn())
		k.recordWithdrawal(err)
	case err == nil && withdrawn && k.recordActivation(hotSwapped, k.accepted.revision) == nil:
		k.publish(k.accepted.revision)
		slog.Info("the key of the bundle in force is trusted again")
	}
}

func (k *Keeper) checkSignature(c *candidate) error {
	if trust := k.trust.Load(); trust != nil {
		return trust.Check(c.manifestName, c.manifest)
	}
	return nil
}

func (r Revision) withdrawn() *Revision {
	r.Snapshot = new(*r.Snapshot)
	r.ExpiresAt, r.Withdrawn = time.Unix(0, 0), true
	return &r
}
