// Package version says which release of sluice this is.
package version

import (
	"runtime/debug"
	"sync"
)

// String returns the module's version, or "devel" for a build without one.
var String = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
})
