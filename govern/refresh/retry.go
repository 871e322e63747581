package refresh

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	maxAttempts = 6
	firstPause  = 50 * time.Millisecond
)

var passingFaults = []codes.Code{codes.Aborted, codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted}

// retry repeats an attempt, with doubling pauses, while it meets a fault that may pass.
func retry(ctx context.Context, attempt func() error) error {
	for n, pause := 1, firstPause; ; n, pause = n+1, 2*pause {
		err := attempt()
		if n == maxAttempts || !slices.Contains(passingFaults, status.Code(err)) || !sleep(ctx, pause) {
			return err
		}
	}
}

// sleep waits for between half of longest and all of it, so that servers fall
// out of step. It reports false if ctx ends first.
func sleep(ctx context.Context, longest time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(longest - rand.N(longest/2+1)):
		return true
	}
}
