// Package govern decides which bundle is in force.
//
// A [Keeper] polls its source, and verifies and compiles what it finds off the path
// of any request. A bundle comes into force in one step, once it has passed the
// high-water mark, is on disk and is on record. Any failure leaves the old one.
package govern

import (
	"crypto/ed25519"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern/source"
	"github.com/sluice/sluice/govern/state"
)

// Config says where a Keeper's bundles come from.
type Config struct {
	Source source.Source
	// SourceWeakness is [TokenInArguments], [SourceUnauthenticated] or empty.
	SourceWeakness string
	// PollInterval is the time between polls. With zero, only a refresh polls.
	PollInterval time.Duration
	// TrustRootDir is empty for bundles that need no signature.
	TrustRootDir string
	// State may be nil. Nothing then outlasts the process.
	State *state.Dir
}

// What can be weak in how a source is reached, as the record of a start names it.
const (
	TokenInArguments      = "token_in_process_args"
	SourceUnauthenticated = "bundle_source_unauthenticated"
)

// Keeper holds the bundle in force. Call Start before anything else, and then Run.
type Keeper struct {
	config  Config
	logs    Logs
	current atomic.Pointer[term]
	trust   atomic.Pointer[bundle.TrustRoots]

	// A slow download or compilation holds only the poller's lock, so it delays
	// no withdrawal of a key. The swap lock is always the last to be taken.
	poller poller
	warden warden

	swapMu   sync.Mutex
	accepted *candidate
	mark     state.Mark
	verified bundle.Identity // the last to be recorded as such

	status status
}

// term is a revision's time in force.
type term struct {
	*Revision
	ended chan struct{}
}

// New returns a Keeper that holds nothing yet.
func New(config Config) *Keeper { return &Keeper{config: config} }

// Fixed returns a Keeper that holds one revision for good. Its state directory may be nil.
func Fixed(revision *Revision, dir *state.Dir) *Keeper {
	k := New(Config{State: dir})
	k.publish(revision)
	return k
}

// Current returns the revision in force. Call it once for each request.
func (k *Keeper) Current() *Revision { return k.current.Load().Revision }

// Changed returns a channel that the next swap closes. To miss no swap, call it before Current.
func (k *Keeper) Changed() <-chan struct{} { return k.current.Load().ended }

// publish is the swap.
func (k *Keeper) publish(revision *Revision) {
	if previous := k.current.Swap(&term{revision, make(chan struct{})}); previous != nil {
		k.status.swaps.Add(1)
		close(previous.ended)
	}
}

// State returns the state directory, or nil if there is none.
func (k *Keeper) State() *state.Dir { return k.config.State }

// SigningKey returns the state directory's key of that name, which it makes on first use.
func (k *Keeper) SigningKey(name string) (ed25519.PrivateKey, error) {
	if k.config.State == nil {
		return nil, fmt.Errorf("there is nowhere to keep the %s key\nhint: give --state-dir", name)
	}
	return k.config.State.SigningKey(name)
}

// SourceWeakness returns that of the Config.
func (k *Keeper) SourceWeakness() string { return k.config.SourceWeakness }
