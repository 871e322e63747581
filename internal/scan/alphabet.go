package scan

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/scan/syntax"
)

// An alphabet gives one symbol to each group of characters that a pattern cannot tell apart.
type alphabet struct {
	ascii   [utf8.RuneSelf]int32
	starts  []rune  // where each run of alike characters starts, from noRune up
	symbols []int32 // of each run
	samples []rune  // a character of each symbol
}

func newAlphabet(root *syntax.Node) *alphabet {
	var classes []syntax.Class
	var looks syntax.Look
	for leaf := range root.Leaves {
		classes = append(classes, leaf.Class)
		looks |= leaf.Look
	}
	classes = append(classes, looks.Classes()...)

	a := &alphabet{starts: runStarts(classes)}
	numbers := map[int]int32{}
	for run, group := range a.groupRuns(classes) {
		if _, ok := numbers[group]; !ok {
			numbers[group] = int32(len(a.samples))
			a.samples = append(a.samples, a.starts[run])
		}
		a.symbols = append(a.symbols, numbers[group])
	}
	for r := range a.ascii {
		a.ascii[r] = a.symbols[a.runOf(rune(r))]
	}
	return a
}

func runStarts(classes []syntax.Class) []rune {
	starts := []rune{noRune, 0}
	for _, class := range classes {
		for _, r := range class {
			starts = append(starts, r.Lo, min(r.Hi+1, unicode.MaxRune))
		}
	}
	slices.Sort(starts)
	return slices.Clone(slices.Compact(starts))
}

// groupRuns labels the runs, giving two the same label if they are in the same classes.
func (a *alphabet) groupRuns(classes []syntax.Class) []int {
	groups := make([]int, len(a.starts))
	groups[a.runOf(noRune)] = -1
	labels := 0
	for _, class := range classes {
		inside := map[int]int{} // the new label for the part of each group that is in class
		for _, r := range class {
			for run := a.runOf(r.Lo); run < len(groups) && a.starts[run] <= r.Hi; run++ {
				if inside[groups[run]] == 0 {
					labels++
					inside[groups[run]] = labels
				}
				groups[run] = inside[groups[run]]
			}
		}
	}
	return groups
}

func (a *alphabet) runOf(r rune) int {
	run, found := slices.BinarySearch(a.starts, r)
	if !found {
		run--
	}
	return run
}

// symbol returns the symbol of a character, or of noRune.
func (a *alphabet) symbol(r rune) int {
	if uint32(r) < utf8.RuneSelf {
		return int(a.ascii[r])
	}
	return int(a.symbols[a.runOf(r)])
}
