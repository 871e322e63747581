package govern

import (
	"sync/atomic"
	"time"
)

// Status is how delivery is going.
type Status struct {
	// Silence is the time since the source last answered, or else since the start.
	Silence time.Duration
	// Behind means that the last poll failed, or that its offer was refused.
	Behind bool
	Swaps  uint64
}

type status struct {
	answered atomic.Pointer[time.Time]
	behind   atomic.Bool
	swaps    atomic.Uint64
}

// Status returns how delivery is going. It never waits for a poll.
func (k *Keeper) Status() Status {
	s := Status{Behind: k.status.behind.Load(), Swaps: k.status.swaps.Load()}
	if answered := k.status.answered.Load(); answered != nil {
		s.Silence = time.Since(*answered)
	}
	return s
}
