package scan

import (
	"math"
	"sync/atomic"
)

// laneCount is how many stretches of a text are run side by side. Each step of
// an automaton waits for the load before it; the other lanes fill that wait.
const laneCount = 8

type laneStates [laneCount]state

// flagged returns a bit for each lane whose state has a flag. It does not
// branch, as which lane that is cannot be predicted.
func (states *laneStates) flagged() (lanes uint8) {
	for lane, s := range states {
		lanes |= uint8((uint64(s&flagBits)+math.MaxUint32)>>32) << lane
	}
	return lanes
}

// advanceLanesPortable runs the filter over laneCount equal stretches of block,
// from the given step of each. It stops after a step that gives any lane a
// flag, or at their end, and returns the next step. The states must come without flags.
func advanceLanesPortable(t *table, block string, step int, states *laneStates) int {
	cells, stride := t.cells, len(block)/laneCount
	for seen := state(0); step < stride && seen&flagBits == 0; step++ {
		for lane, s := range states {
			s = state(atomic.LoadUint32(&cells[s+state(block[lane*stride+step])]))
			states[lane] = s
			seen |= s
		}
	}
	return step
}
