package compile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/yamldoc"
)

// resolve looks up a reference to something that the bundle should define.
func (c *compiler) resolve[T any](defined map[string]T, what, name string, at bundle.Position) (T, bool) {
	value, found := defined[name]
	if !found && !c.incomplete {
		hint := "define it in this bundle, or correct the name"
		if meant, ok := yamldoc.Closest(name, slices.Sorted(maps.Keys(defined))); ok {
			hint = fmt.Sprintf("did you mean %q?", meant)
		}
		c.problems.Add(at, fmt.Sprintf("no %s is named %q", what, name), hint)
	}
	return value, found
}
