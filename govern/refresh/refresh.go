// Package refresh brings an OpenShell gateway's sandboxes and provider profiles
// up to the bundle in force.
//
// It sends no sandbox policy itself. It asks the gateway for an empty update,
// which the gateway has the interceptor fill in.
package refresh

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/govern/provenance"
	"github.com/sluice/sluice/internal/audit"
	pb "github.com/sluice/sluice/internal/wire/openshellv1"
)

// firstRepeat is the wait after a pass that left work undone. It doubles up to the period.
const firstRepeat = time.Second

// Target is the bundle in force.
type Target struct {
	// Revision is 0 for an unsigned bundle.
	Revision uint64
	Profiles []*pb.ProviderProfile
	Audit    audit.Policy
	// Superseded is closed when another bundle takes its place.
	Superseded <-chan struct{}
}

// Config describes a refresher.
type Config struct {
	Gateway *Gateway
	Target  func() Target
	// Period is the longest wait between two passes.
	Period  time.Duration
	Log     *audit.Log
	Metrics prometheus.Registerer
}

// Refresher keeps one gateway up to date. Several may serve the same gateway.
type Refresher struct {
	config  Config
	metrics metrics
}

// New registers a refresher's metrics. Call Run next.
func New(config Config) *Refresher {
	return &Refresher{config, newMetrics(config.Metrics)}
}

// Run makes a pass at once, on every swap and periodically, until ctx ends.
func (r *Refresher) Run(ctx context.Context) {
	for ctx.Err() == nil {
		target := r.config.Target()
		term, end := context.WithCancel(ctx)
		go func() {
			select {
			case <-target.Superseded:
			case <-term.Done():
			}
			end()
		}()
		r.pursue(term, target)
	}
}

// pursue makes passes for one bundle until ctx ends.
func (r *Refresher) pursue(ctx context.Context, target Target) {
	known := map[subject]verdict{}
	for repeat := firstRepeat; ; {
		p := &pass{Refresher: r, Target: target, client: r.config.Gateway.client, known: known}
		wait := r.config.Period
		if p.run(ctx); p.unsettled {
			wait = min(wait, repeat)
			repeat = 2 * wait
		} else {
			repeat = firstRepeat
		}
		if !sleep(ctx, wait) {
			return
		}
	}
}

// revisionOf returns the revision that an object's annotations claim, if any.
func revisionOf(annotations map[string]string) (revision uint64, claimed bool) {
	revision, err := strconv.ParseUint(annotations[provenance.AnnotationPolicyVersion], 10, 64)
	if err != nil {
		return 0, false
	}
	return revision, true
}
