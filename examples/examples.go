// Package examples holds policy bundles to copy, each with the cases that it must pass.
package examples

import "embed"

// FS holds the bundles, one to a directory.
//
//go:embed starter
var FS embed.FS
