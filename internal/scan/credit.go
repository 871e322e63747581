package scan

import "sync/atomic"

// Rough costs, in units of the time that a filter takes over one byte.
const (
	lessonCost       = 8192 // working out one transition
	confirmationCost = 512  // checking one candidate
	sweepCost        = 512  // starting over a text

	maxDebt = (1 << 17) * lessonCost
)

// A credit rations the fine filter's learning. Some texts, hostile or not, call
// for new states without end, and are better left to the coarse filter. So
// once an opening allowance is spent, the fine filter may take only about as
// much time to learn as is being lost for want of it.
type credit struct {
	perText int // the most lessons for one text, so that none pays for a cold table by itself
	debt    atomic.Int64
}

// spend reports whether a sweep that has passed some bytes may go on after its nth lesson.
func (c *credit) spend(n, passed int) bool {
	// Giving up would waste the bytes passed, so they pay for lessons first.
	if n -= passed / lessonCost; n <= 0 {
		return true
	}
	return n <= c.perText && c.debt.Load() < maxDebt && c.debt.Add(lessonCost) < maxDebt
}

// earn takes note of a text that was left to the coarse filter.
func (c *credit) earn(confirmations, length int) {
	if c.debt.Load() > 0 {
		c.debt.Add(-int64(sweepCost + confirmations*confirmationCost + length/8))
	}
}
