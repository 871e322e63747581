package pool

import (
	"container/list"
	"context"
	"sync"
	"time"
)

const (
	// maxWait is the longest timeout that OpenShell allows, so nobody waits longer.
	maxWait = 30 * time.Second
	// maxWaiting bounds a queue, since each waiter pins its stream's window. Once it
	// is half full, a sandbox may add only as many as one OpenShell supervisor sends.
	maxWaiting       = 2048
	waitingWhenTight = 32
)

// queue is a semaphore that serves sandboxes in turn, and each one's requests in order.
type queue struct {
	mu         sync.Mutex
	free, held int
	// perSandbox is what one sandbox may hold, though one request may take more.
	perSandbox int
	// turns lists the shares that have waiters, next first.
	turns   list.List
	waiting int
}

// share is one sandbox's standing in a queue.
type share struct {
	held    int
	waiters list.List
	turn    *list.Element
}

type waiter struct {
	units   int
	granted chan struct{}
}

// Claim is what one request holds of one queue.
type Claim struct {
	queue *queue
	share *share
	held  int
}

// Acquire waits for n units. It reports false if the queue is full, the wait is
// too long or ctx ends.
func (c *Claim) Acquire(ctx context.Context, n int) bool {
	q, s := c.queue, c.share
	q.mu.Lock()
	if q.waiting == 0 && n <= q.free && q.withinShare(s, n) {
		q.take(s, n)
		q.mu.Unlock()
		c.held += n
		return true
	}
	if q.waiting >= maxWaiting || q.waiting >= maxWaiting/2 && s.waiters.Len() >= waitingWhenTight {
		q.mu.Unlock()
		return false
	}
	w := &waiter{n, make(chan struct{})}
	place := q.enqueue(s, w)
	q.grant()
	q.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	select {
	case <-w.granted:
	case <-ctx.Done():
		if q.withdraw(s, w, place) {
			return false
		}
	}
	c.held += n
	return true
}

// Release gives back n of the units held.
func (c *Claim) Release(n int) {
	if n == 0 {
		return
	}
	c.held -= n
	c.queue.mu.Lock()
	defer c.queue.mu.Unlock()
	c.queue.take(c.share, -n)
	c.queue.grant()
}

// ReleaseAll gives back whatever is held.
func (c *Claim) ReleaseAll() { c.Release(c.held) }

func (q *queue) withinShare(s *share, n int) bool { return s.held == 0 || s.held+n <= q.perSandbox }

func (q *queue) take(s *share, n int) {
	q.free, q.held, s.held = q.free-n, q.held+n, s.held+n
}

func (q *queue) enqueue(s *share, w *waiter) *list.Element {
	if q.waiting++; s.turn == nil {
		s.turn = q.turns.PushBack(s)
	}
	return s.waiters.PushBack(w)
}

func (q *queue) dequeue(s *share, place *list.Element) {
	q.waiting--
	if s.waiters.Remove(place); s.waiters.Len() == 0 {
		q.turns.Remove(s.turn)
		s.turn = nil
	}
}

// withdraw reports false if the waiter was granted its units meanwhile.
func (q *queue) withdraw(s *share, w *waiter, place *list.Element) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-w.granted:
		return false
	default:
		q.dequeue(s, place)
		q.grant()
		return true
	}
}

// grant serves waiters while units last. It passes over a sandbox that has its
// share, but not over a request that is merely too large for now, which would starve.
func (q *queue) grant() {
	for turn := q.turns.Front(); turn != nil; {
		s := turn.Value.(*share)
		w := s.waiters.Front().Value.(*waiter)
		switch {
		case !q.withinShare(s, w.units):
			turn = turn.Next()
			continue
		case w.units > q.free:
			return
		}
		q.take(s, w.units)
		q.turns.MoveToBack(turn)
		q.dequeue(s, s.waiters.Front())
		close(w.granted)
		turn = q.turns.Front()
	}
}
