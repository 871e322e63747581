package stdio

import (
	"context"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/internal/rawjson"
)

// hold is a request that needs approval.
type hold struct {
	key      string
	cancel   context.CancelFunc
	progress mcp.Progress
}

// holds follows requests from when they are held until they are answered. Its lock
// settles whether a call's release or its cancellation came first.
type holds struct {
	mu      sync.Mutex
	waiting []*hold
	// released are with the server, whose progress must go on from sluice's.
	released []*hold
	closed   bool
	waiters  sync.WaitGroup
}

// start runs wait in the background. It must end with release or drop.
func (hs *holds) start(ctx context.Context, request mcp.Message, wait func(context.Context, *hold)) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.closed {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	// The token is copied, so that it does not keep a large request in memory.
	token := rawjson.Value([]byte(request.ProgressToken()))
	h := &hold{key: mcp.Key(request.ID), cancel: cancel, progress: mcp.Progress{Token: token}}
	hs.waiting = append(hs.waiting, h)
	hs.waiters.Go(func() {
		defer cancel()
		wait(ctx, h)
	})
}

// drop ends a wait, and reports whether the client still wants an answer.
func (hs *holds) drop(ctx context.Context, h *hold) bool {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return hs.endWait(ctx, h)
}

// release ends a wait, and reports whether the call may still go to the server.
func (hs *holds) release(ctx context.Context, h *hold) bool {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	wanted := hs.endWait(ctx, h)
	if wanted && h.progress.Token != "" {
		hs.released = append(hs.released, h)
	}
	return wanted
}

func (hs *holds) endWait(ctx context.Context, h *hold) bool {
	hs.waiting = slices.DeleteFunc(hs.waiting, func(other *hold) bool { return other == h })
	return ctx.Err() == nil
}

// cancel reports whether a request with that id was waiting. If so, it never runs.
func (hs *holds) cancel(id rawjson.Value) (found bool) {
	hs.forget(id)
	hs.mu.Lock()
	defer hs.mu.Unlock()
	key := mcp.Key(id)
	for _, h := range hs.waiting {
		if h.key == key {
			h.cancel()
			found = true
		}
	}
	return found
}

// forget is told of a request that the server has finished with.
func (hs *holds) forget(id rawjson.Value) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	key := mcp.Key(id)
	hs.released = slices.DeleteFunc(hs.released, func(h *hold) bool { return h.key == key })
}

// offsetProgress raises the figures in a server's report on a call that was held.
func (hs *holds) offsetProgress(notification string) string {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for _, h := range hs.released {
		if edited, changed := h.progress.Offset(notification); changed {
			return edited
		}
	}
	return notification
}

// close waits for the held calls, whose context has ended, to go on record. It gives
// up on one that is stuck writing to a peer.
func (hs *holds) close() {
	hs.mu.Lock()
	hs.closed = true
	hs.mu.Unlock()
	recorded := make(chan struct{})
	go func() {
		defer close(recorded)
		hs.waiters.Wait()
	}()
	closedWithin(recorded, termPatience)
}
