//go:build !purego

package rawjson

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

// skipContents passes ordinary bytes and well-formed escapes from i, 64 bytes
// at a time. It stops at anything else, or within 64 bytes of the text's end,
// and never inside an escape.
//
//go:noescape
func skipContents(text string, i int) int
