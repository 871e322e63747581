//go:build !race && !purego

package scan

// advanceLanes is [advanceLanesPortable] with every lane in a register. The race
// detector cannot see assembly's loads, so it gets the portable one.
func advanceLanes(t *table, block string, step int, states *laneStates) int {
	return advanceLanesAMD64(&t.cells[0], block, step, states)
}

//go:noescape
func advanceLanesAMD64(cells *uint32, block string, step int, states *laneStates) int
