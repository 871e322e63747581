// Package govern decides which bundle is in force.
package govern

import (
	"crypto/ed25519"
	"fmt"
	"sync/atomic"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/govern/state"
)

// Revision is one bundle, compiled whole. Nothing changes it.
type Revision struct {
	*compile.Snapshot
}

// Keeper holds the bundle in force.
type Keeper struct {
	state   *state.Dir
	current atomic.Pointer[term]
}

// term is a revision's time in force.
type term struct {
	*Revision
	ended chan struct{}
}

// Fixed returns a Keeper that holds one revision for good. Its state directory may be nil.
func Fixed(revision *Revision, dir *state.Dir) *Keeper {
	k := &Keeper{state: dir}
	k.current.Store(&term{revision, make(chan struct{})})
	return k
}

// Current returns the revision in force. Call it once for each request.
func (k *Keeper) Current() *Revision { return k.current.Load().Revision }

// Changed returns a channel that the next swap closes. To miss no swap, call it before Current.
func (k *Keeper) Changed() <-chan struct{} { return k.current.Load().ended }

// SigningKey returns the state directory's key of that name, which it makes on first use.
func (k *Keeper) SigningKey(name string) (ed25519.PrivateKey, error) {
	if k.state == nil {
		return nil, fmt.Errorf("there is nowhere to keep the %s key\nhint: give --state-dir", name)
	}
	return k.state.SigningKey(name)
}
