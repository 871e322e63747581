// Package wire holds, in its subpackages, the Go types generated from the
// schemas under proto/. After changing a schema, run
//
//	go generate ./internal/wire
//
// HttpRequestEvaluation and its parts are pooled. UnmarshalVTUnsafe points their
// strings and body into its input, so the input must outlive every use of them.
// A message decoded that way keeps its body's capacity when it returns to the
// pool: never call the copying UnmarshalVT on a pooled message, as that would
// write into the earlier input.
package wire

//go:generate go run github.com/bufbuild/buf/cmd/buf@v1.76.0 generate
