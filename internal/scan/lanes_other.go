//go:build !amd64 || race || purego

package scan

func advanceLanes(t *table, block string, step int, states *laneStates) int {
	return advanceLanesPortable(t, block, step, states)
}
