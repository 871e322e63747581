package govern

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern/source"
)

// A refused offer is tried again after a pause that grows with the time that trying
// took, so that a large bundle with a mistake in it does not keep a processor busy.
const (
	minRetryPause = 500 * time.Millisecond
	maxRetryPause = time.Minute
	retryFactor   = 20
)

// poller is what one poll leaves for the next.
type poller struct {
	sync.Mutex
	// verdict is on the offer that was last read, under the trust roots of that time.
	verdict  *Refusal
	judgedBy *bundle.TrustRoots
	retryAt  time.Time
	// These are the refusals that the audit log and the ordinary log have been told of.
	recorded, logged refusalKey
}

// Run watches the source and the trust roots until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	var watchers sync.WaitGroup
	if k.config.PollInterval > 0 {
		watchers.Go(func() { every(ctx, k.config.PollInterval, func() { _, _ = k.poll(ctx, false) }) })
	}
	if k.config.TrustRootDir != "" {
		watchers.Go(func() { every(ctx, source.WatchInterval, k.reviewTrust) })
	}
	watchers.Wait()
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for ticks := time.Tick(interval); ; do() {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// Outcome is what came of a refresh.
type Outcome struct {
	// InForce is the revision after the refresh, and Changed says that it is a new one.
	InForce *Revision
	Changed bool
	// Refusal is nil if what the source offers is in force.
	Refusal *Refusal
}

// Refresh reads the trust roots and the source at once. The user who asked, if
// known, goes on record.
func (k *Keeper) Refresh(ctx context.Context, user string) Outcome {
	before := k.Current()
	outcome := Outcome{InForce: before}
	if k.config.TrustRootDir != "" {
		k.reviewTrust()
	}
	if k.config.Source != nil {
		outcome.InForce, outcome.Refusal = k.poll(ctx, true)
	}
	outcome.Changed = outcome.InForce != before
	k.recordRefresh(user, outcome)
	return outcome
}

// poll returns the revision that it leaves in force, if any, and why that is not
// the source's offer. Unless forced, it reads the offer only if there is a reason to.
func (k *Keeper) poll(ctx context.Context, force bool) (inForce *Revision, refusal *Refusal) {
	k.poller.Lock()
	defer k.poller.Unlock()
	if changed, err := k.config.Source.Poll(ctx); err != nil {
		refusal = refuse(err, bundle.Identity{})
	} else {
		k.status.answered.Store(new(time.Now()))
		if force || changed || k.verdictIsStale() {
			k.judge(ctx)
		}
		refusal = k.poller.verdict
	}
	if ctx.Err() == nil { // stopping is no fault of the source
		k.report(refusal)
	}
	if current := k.current.Load(); current != nil {
		inForce = current.Revision
	}
	return inForce, refusal
}

func (k *Keeper) verdictIsStale() bool {
	p := &k.poller
	return p.judgedBy != k.trust.Load() || p.verdict != nil && time.Now().After(p.retryAt)
}

func (k *Keeper) judge(ctx context.Context) {
	p, start := &k.poller, time.Now()
	p.judgedBy = k.trust.Load()
	p.verdict = k.adopt(k.config.Source.Read(ctx, bundle.Opener{Trust: p.judgedBy, Now: start, Gently: k.current.Load() != nil}))
	p.retryAt = time.Now().Add(min(max(retryFactor*time.Since(start), minRetryPause), maxRetryPause))
}

// report tells of a refusal once, however many polls repeat it.
func (k *Keeper) report(refusal *Refusal) {
	p := &k.poller
	k.status.behind.Store(refusal != nil)
	if refusal == nil {
		p.recorded, p.logged = refusalKey{}, refusalKey{}
		return
	}
	key := refusal.key()
	if key != p.recorded && k.recordRefusal(refusal) == nil {
		p.recorded = key
	}
	// A start that fails says why in its error.
	if key != p.logged && k.current.Load() != nil {
		p.logged = key
		slog.Error("keeping the bundle in force", "code", refusal.Code(), "error", refusal)
	}
}
