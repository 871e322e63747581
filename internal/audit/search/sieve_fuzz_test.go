package search

import (
	"bytes"
	"slices"
	"testing"
)

func FuzzSieve(f *testing.F) {
	f.Add([]byte("{\"id\":\"a\"}\n\n{\"id\":\"b\",\"tool\":\"a\"}\n"), "a", "")
	f.Add([]byte("{\"id\":\"a\\n\",\"statements\":[\"r/x\"]}\nr"), "a\n", "r")
	f.Fuzz(func(t *testing.T, block []byte, id, rule string) {
		s := (&Filter{ID: id, Rule: rule}).sieve()
		want := slices.DeleteFunc(bytes.Split(block, []byte("\n")), func(line []byte) bool { return !s.passes(line) })
		if got := slices.Collect(s.candidates(block)); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
