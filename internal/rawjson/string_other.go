//go:build !amd64 || purego

package rawjson

const hasVectors = false

func skipContents(_ string, i int) int { return i }
