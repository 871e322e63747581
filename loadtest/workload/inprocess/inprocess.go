// Package inprocess decides a workload's requests with no transport and no
// audit log, so that benchmarks can measure the decision alone.
package inprocess

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/loadtest/workload"
	"github.com/sluice/sluice/pip"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/middleware"
)

// Drill is a compiled policy, and requests that it is known to answer rightly.
type Drill struct {
	snapshot  *compile.Snapshot
	providers *pip.Stage
	trials    []trial
}

type trial struct {
	cases.Case
	request pipeline.Request
}

// New compiles the workload's bundle, and checks the whole answer to each case.
func New(ctx context.Context, w *workload.Workload, all []cases.Case) (*Drill, error) {
	dir, err := os.MkdirTemp("", "sluice-workload-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := w.WriteBundle(dir); err != nil {
		return nil, err
	}
	return Open(ctx, dir, all)
}

// Open is [New] for a bundle that is already written.
func Open(ctx context.Context, dir string, all []cases.Case) (*Drill, error) {
	return OpenWith(ctx, dir, nil, all)
}

// OpenWith is [Open] for decisions that consult providers.
func OpenWith(ctx context.Context, dir string, providers *pip.Stage, all []cases.Case) (*Drill, error) {
	snapshot, err := compile.Open(dir, nil, time.Now())
	if err != nil {
		return nil, err
	}
	d := &Drill{snapshot: snapshot, providers: providers, trials: make([]trial, len(all))}
	runner := d.NewRunner()
	for i, c := range all {
		d.trials[i].Case = c
		if err := runner.prepare(ctx, &d.trials[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	return d, nil
}

// Len returns the number of requests.
func (d *Drill) Len() int { return len(d.trials) }

// AlwaysChecked returns the number of statements that the index cannot skip.
func (d *Drill) AlwaysChecked() int { return d.snapshot.AlwaysChecked() }

// Only returns a Drill of the requests whose wanted answers satisfy keep.
func (d *Drill) Only(keep func(cases.Want) bool) *Drill {
	return &Drill{d.snapshot, d.providers, slices.DeleteFunc(slices.Clone(d.trials), func(t trial) bool { return !keep(t.Want) })}
}

// Runner decides a Drill's requests. Each goroutine needs its own.
type Runner struct {
	drill   *Drill
	decider pipeline.Decider
}

// NewRunner returns a Runner with no working memory yet.
func (d *Drill) NewRunner() *Runner {
	return &Runner{drill: d, decider: pipeline.Decider{Providers: d.providers}}
}

func (r *Runner) prepare(ctx context.Context, t *trial) error {
	evaluation, err := t.Request.Evaluation("sandbox", t.Name)
	if err != nil {
		return err
	}
	if code := middleware.ToRequest(evaluation, &t.request); code != "" {
		return fmt.Errorf("refused with %s", code)
	}
	defer r.decider.Release()
	var result middlewarev1.HttpRequestResult
	middleware.ToResult(r.decider.Decide(ctx, r.drill.snapshot, &t.request), &result)
	return t.Want.Check(&result)
}

// Pass decides every request once. It checks as much of each answer as costs
// next to nothing: the verdict, the reason, and the sizes of the rest.
func (r *Runner) Pass(ctx context.Context) error {
	for i := range r.drill.trials {
		t := &r.drill.trials[i]
		right := agrees(r.decider.Decide(ctx, r.drill.snapshot, &t.request), &t.Want)
		r.decider.Release()
		if !right {
			return fmt.Errorf("%s: the answer has changed since it was checked", t.Name)
		}
	}
	return nil
}

func agrees(d *pipeline.Decision, want *cases.Want) bool {
	return d.Allowed == (want.Decision == cases.Allow) && d.Reason == want.Reason &&
		len(d.Body) == len(want.Body) && len(d.Headers) == len(want.Headers) && len(d.Findings) == len(want.Findings)
}
