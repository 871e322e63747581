// Package parallel spreads a list of work over goroutines.
package parallel

import (
	"sync"
	"sync/atomic"
)

// Map applies f to every item, that many at a time, keeping their order.
func Map[In, Out any](width int, items []In, f func(In) Out) []Out {
	results := make([]Out, len(items))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(width, len(items)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(items)); i = next.Add(1) - 1 {
				results[i] = f(items[i])
			}
		})
	}
	workers.Wait()
	return results
}
