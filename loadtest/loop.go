package loadtest

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

const (
	// catchUp is how long after the window an open loop still sends what fell due.
	catchUp = time.Second
	// patience is how long after the window an answer may still come. It is the
	// longest timeout that OpenShell allows.
	patience = 30 * time.Second

	progressInterval = 250 * time.Millisecond
	concurrentDials  = 64
)

// loop is one measurement under way. Its times are offsets from start.
type loop struct {
	Options
	start   time.Time
	end     time.Duration
	sleep   func(time.Duration) // finer than the runtime's timers
	turn    atomic.Int64        // picks the next case
	tally   *tally
	workers sync.WaitGroup
}

func drive(ctx context.Context, dial Dialer, o Options, sleep func(time.Duration)) (Result, error) {
	senders, err := connect(ctx, dial, &o)
	defer disconnect(senders)
	if err != nil {
		return Result{}, err
	}
	end := o.Warmup + o.Duration
	l := &loop{Options: o, end: end, sleep: sleep, tally: newTally(o.Warmup, end), start: time.Now()}

	calls, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer time.AfterFunc(end+patience, func() { giveUp(fmt.Errorf("no answer within %v of the end", patience)) }).Stop()
	if o.Rate > 0 {
		l.workers.Go(func() { l.runOpen(calls, senders) })
	} else {
		l.workers.Go(func() { l.runClosed(calls, senders) })
	}
	l.watch(ctx)
	l.workers.Wait()
	if err := context.Cause(ctx); err != nil {
		return Result{}, err
	}
	return l.tally.result(), nil
}

func connect(ctx context.Context, dial Dialer, o *Options) ([]Sender, error) {
	senders := make([]Sender, o.Sandboxes)
	dials, ctx := errgroup.WithContext(ctx)
	dials.SetLimit(concurrentDials)
	for i := range senders {
		dials.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			sender, err := dial(ctx, o.SandboxID(i))
			if err == nil {
				senders[i] = sender
			}
			return err
		})
	}
	return senders, dials.Wait()
}

func disconnect(senders []Sender) {
	for _, sender := range senders {
		if sender != nil {
			sender.Close()
		}
	}
}

func (l *loop) now() time.Duration { return time.Since(l.start) }

// watch marks the window and reports progress until the window closes.
func (l *loop) watch(ctx context.Context) {
	l.reportUntil(ctx, l.Warmup)
	if l.OnMeasure != nil {
		l.OnMeasure(true)
		defer l.OnMeasure(false)
	}
	l.reportUntil(ctx, l.end)
}

func (l *loop) reportUntil(ctx context.Context, until time.Duration) {
	for now := l.now(); now < until; now = l.now() {
		if l.Progress != nil {
			finished, failed := l.tally.soFar()
			l.Progress(Progress{Rate: l.Rate, Elapsed: now, Total: l.end, WarmingUp: now < l.Warmup, Finished: finished, Failed: failed})
		}
		select {
		case <-time.After(min(until-l.now(), progressInterval)):
		case <-ctx.Done():
			return
		}
	}
}

func (l *loop) runClosed(ctx context.Context, senders []Sender) {
	for range l.InFlight {
		for _, sender := range senders {
			l.workers.Go(func() {
				w := l.newWorker(sender)
				for now := l.now(); now < l.end && ctx.Err() == nil; now = l.now() {
					w.exchange(ctx, now)
				}
			})
		}
	}
}

// backlog holds one sandbox's due requests. Their times follow from their
// numbers, so a stalled server costs the generator no memory.
type backlog struct {
	due        chan struct{} // a token for each request that no worker has taken
	taken      atomic.Int64
	unfinished atomic.Int64
	workers    int // started on demand, so that idle sandboxes stay small
}

// runOpen lets request n go at n/Rate seconds, to the sandboxes in turn. It never
// waits for an answer or for a free worker.
func (l *loop) runOpen(ctx context.Context, senders []Sender) {
	backlogs := make([]backlog, len(senders))
	for i := range backlogs {
		backlogs[i].due = make(chan struct{}, math.MaxInt32)
		defer close(backlogs[i].due)
	}
	for n := int64(0); l.dueTime(n) < l.end && l.waitUntil(ctx, l.dueTime(n)); n++ {
		l.tally.released(l.dueTime(n), l.now())
		sandbox := n % int64(len(senders))
		b := &backlogs[sandbox]
		if b.unfinished.Add(1) > int64(b.workers) && b.workers < l.InFlight {
			b.workers++
			l.workers.Go(func() { l.workOff(ctx, b, sandbox, senders[sandbox]) })
		}
		b.due <- struct{}{}
	}
}

// dueTime is when request n falls due, or the end if that is sooner.
func (l *loop) dueTime(n int64) time.Duration {
	return time.Duration(min(float64(n)*float64(time.Second)/l.Rate, float64(l.end)))
}

// waitUntil reports whether the moment came before ctx ended.
func (l *loop) waitUntil(ctx context.Context, moment time.Duration) bool {
	for ctx.Err() == nil {
		left := moment - l.now()
		if left <= 0 {
			return true
		}
		l.sleep(min(left, progressInterval))
	}
	return false
}

func (l *loop) workOff(ctx context.Context, b *backlog, sandbox int64, sender Sender) {
	w := l.newWorker(sender)
	for range b.due {
		due := l.dueTime((b.taken.Add(1)-1)*int64(l.Sandboxes) + sandbox)
		if now := l.now(); now < l.end+catchUp && ctx.Err() == nil {
			w.exchange(ctx, due)
		} else {
			l.tally.add(outcome{kind: unsent, due: due, finished: now})
		}
		b.unfinished.Add(-1)
	}
}

// worker has one request outstanding at a time.
type worker struct {
	loop    *loop
	sender  Sender
	index   int
	outcome outcome
	read    func(*middlewarev1.HttpRequestResult) // judge, bound once to save an allocation a request
}

func (l *loop) newWorker(sender Sender) *worker {
	w := &worker{loop: l, sender: sender}
	w.read = w.judge
	return w
}

func (w *worker) exchange(ctx context.Context, due time.Duration) {
	l := w.loop
	w.index = int((l.turn.Add(1) - 1) % int64(len(l.Cases)))
	w.outcome = outcome{due: due, name: l.Cases[w.index].Name}
	if err := w.sender.Send(ctx, w.index, w.read); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		w.outcome.kind, w.outcome.fault, w.outcome.finished = unanswered, err, l.now()
	}
	l.tally.add(w.outcome)
}

func (w *worker) judge(answer *middlewarev1.HttpRequestResult) {
	w.outcome.finished = w.loop.now() // before checking, which is not the server's time
	if answer.ReasonCode == "capacity_exceeded" {
		w.outcome.kind = shed
	} else if w.outcome.fault = w.loop.Cases[w.index].Want.Check(answer); w.outcome.fault != nil {
		w.outcome.kind = wrong
	} else {
		w.outcome.kind = right
	}
}
