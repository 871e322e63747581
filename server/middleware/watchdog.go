package middleware

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/pipeline"
)

// A step that waits for the peer may last patience, and is ended within one more tick.
const (
	patience = 10 * time.Second
	tick     = time.Second
)

// watchdog ends the calls whose peers stall. Nearly every message has arrived
// whole before it is read, so a call sets no timer and reads no clock: it only
// joins a list, which is looked through once a tick.
type watchdog struct {
	mu    sync.Mutex
	calls []*call
}

// watchEntry is a call's standing with the watchdog, under its lock.
type watchEntry struct {
	index   int
	waited  time.Duration
	overdue bool
}

func (w *watchdog) watch(c *call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c.watched = watchEntry{index: len(w.calls)}
	w.calls = append(w.calls, c)
}

// release reports false if the call is being expired.
func (w *watchdog) release(c *call) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.calls) - 1
	w.calls[last].watched.index = c.watched.index
	w.calls[c.watched.index], w.calls[last] = w.calls[last], nil
	w.calls = w.calls[:last]
	return !c.watched.overdue
}

func (w *watchdog) run(ctx context.Context) {
	for ticks := time.Tick(tick); ; {
		select {
		case <-ticks:
			w.age()
		case <-ctx.Done():
			return
		}
	}
}

func (w *watchdog) age() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.calls {
		if c.watched.waited += tick; c.watched.waited > patience && !c.watched.overdue {
			c.watched.overdue = true
			go c.expire()
		}
	}
}

// inTime runs a step that waits for the peer, and returns errEnded if that took
// too long. expire may run beside it, so a step that reads touches nothing of the
// call but its frames, message and size.
func (c *call) inTime(step func(*call) error) error {
	c.service.watchdog.watch(c)
	err := step(c)
	if !c.service.watchdog.release(c) {
		<-c.expired
		return errEnded
	}
	return err
}

// expire answers for a stalled call, because only the end of its stream wakes its
// own goroutine. An error here means that the stream had ended already.
func (c *call) expire() {
	frames := wire.FramesOf(c.stream.Context())
	end := func() { frames.Close(codes.OK, "") }
	if !c.answering {
		// The peer may have stopped reading too.
		defer time.AfterFunc(tick, end).Stop()
		_ = c.send(c.refuse(pipeline.CapacityExceeded))
	}
	end()
	c.expired <- struct{}{}
}
