package desk

import (
	"context"
	"sync"
	"time"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/pipeline"
)

// deciders answer the questions that are no decision, and so have no Call.
var deciders = sync.Pool{New: func() any { return new(pipeline.Decider) }}

func borrow[T any](ask func(*pipeline.Decider) T) T {
	decider := deciders.Get().(*pipeline.Decider)
	defer deciders.Put(decider)
	defer decider.Release()
	return ask(decider)
}

// ServerOf returns the Server that a request belongs to in the bundle in force, or nil.
func (d *Desk) ServerOf(request *pipeline.Request) *compile.Server {
	return borrow(func(decider *pipeline.Decider) *compile.Server { return decider.ServerOf(d.Policy(), request) })
}

// Lister returns the filter for one answer to tools/list, under the bundle now in
// force. Any goroutine may call it, for as long as the request's strings are valid.
func (d *Desk) Lister(ctx context.Context, request *pipeline.Request) (shows func(tool string) bool) {
	snapshot, listing := d.Policy(), *request
	listing.Time, listing.Body = time.Now(), nil
	expired := d.HasExpired(snapshot, listing.Time)
	return func(tool string) bool {
		return !expired && borrow(func(decider *pipeline.Decider) bool {
			decider.Providers = d.Providers
			return decider.Shows(ctx, snapshot, &listing, tool)
		})
	}
}
