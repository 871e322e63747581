package pip

import (
	"container/list"
	"context"
	"sync"
)

// slots is how many lookups one provider is sent at once.
const slots = 32

// flights merges one provider's identical lookups, and shares its slots between
// sandboxes. A sandbox gets a slot only while it holds fewer than are free: one
// alone gets half, and some are left for a newcomer however long the others hang.
type flights struct {
	mu         sync.Mutex
	byQuestion map[string]*flight
	shares     map[string]*share
	running    int
	// turns lists the shares that have a queue, next first.
	turns list.List
}

// flight is one lookup, for all the requests that have its question.
type flight struct {
	lookup
	started bool
	// bookings are those of the requests that wait for it to start.
	bookings map[*booking]bool
	done     chan struct{}
	answer   *answer
}

// share is one sandbox's standing. It exists while it holds or awaits a slot.
type share struct {
	sandboxID string
	held      int
	queue     list.List
	turn      *list.Element
}

// booking is a request's place in its sandbox's queue. A flight starts on the
// first of its bookings to be served, so no sandbox waits on another's account.
type booking struct {
	flight *flight
	share  *share
	place  *list.Element
	// behindOwn says that it had to queue while its sandbox had other lookups.
	behindOwn bool
}

// await returns the answer to a lookup, or the failure to get one before ctx ends.
func (fs *flights) await(ctx context.Context, l lookup) *answer {
	b := fs.book(l)
	var a *answer
	select {
	case <-b.flight.done:
		a = b.flight.answer
	case <-ctx.Done():
		a = fs.leave(b)
	}
	// Or a sandbox could switch off a provider that degrades, by flooding it.
	if b.behindOwn && a.severity == degradable {
		return overShare
	}
	return a
}

func (fs *flights) book(l lookup) *booking {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.byQuestion == nil {
		fs.byQuestion, fs.shares = map[string]*flight{}, map[string]*share{}
	}
	f := fs.byQuestion[l.question]
	if f == nil {
		f = &flight{lookup: l, bookings: map[*booking]bool{}, done: make(chan struct{})}
		fs.byQuestion[l.question] = f
	}
	b := &booking{flight: f}
	if !f.started {
		fs.enqueue(b, l.sandboxID)
		fs.dispatch()
		b.behindOwn = !f.started && (b.share.held > 0 || b.share.next().flight != f)
	}
	return b
}

// leave gives up waiting. A flight that has started goes on, and keeps its slot.
func (fs *flights) leave(b *booking) *answer {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if b.flight.started {
		return timedOut
	}
	if fs.dequeue(b); len(b.flight.bookings) == 0 {
		delete(fs.byQuestion, b.flight.question)
	}
	return noSlot
}

func (s *share) next() *booking { return s.queue.Front().Value.(*booking) }

func (fs *flights) enqueue(b *booking, sandboxID string) {
	s := fs.shares[sandboxID]
	if s == nil {
		s = &share{sandboxID: sandboxID}
		fs.shares[sandboxID] = s
	}
	if s.turn == nil {
		s.turn = fs.turns.PushBack(s)
	}
	b.share, b.place, b.flight.bookings[b] = s, s.queue.PushBack(b), true
}

func (fs *flights) dequeue(b *booking) {
	delete(b.flight.bookings, b)
	s := b.share
	if s.queue.Remove(b.place); s.queue.Len() == 0 {
		fs.turns.Remove(s.turn)
		s.turn = nil
	}
	fs.forgetIfIdle(s)
}

func (fs *flights) forgetIfIdle(s *share) {
	if s.held == 0 && s.turn == nil {
		delete(fs.shares, s.sandboxID)
	}
}

// dispatch gives free slots to the sandboxes in turn, passing over those that have their share.
func (fs *flights) dispatch() {
	for turn := fs.turns.Front(); turn != nil && fs.running < slots; {
		s := turn.Value.(*share)
		if s.held >= slots-fs.running {
			turn = turn.Next()
			continue
		}
		fs.turns.MoveToBack(turn)
		fs.start(s.next().flight, s)
		turn = fs.turns.Front()
	}
}

func (fs *flights) start(f *flight, payer *share) {
	f.started = true
	fs.running++
	payer.held++
	for b := range f.bookings {
		fs.dequeue(b)
	}
	go func() {
		f.answer = f.provider.fetch(f.question, f.correlationID)
		fs.land(f, payer)
		close(f.done)
	}()
}

func (fs *flights) land(f *flight, payer *share) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	delete(fs.byQuestion, f.question)
	fs.running--
	payer.held--
	fs.forgetIfIdle(payer)
	fs.dispatch()
}
