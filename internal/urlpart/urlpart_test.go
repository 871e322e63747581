package urlpart

import (
	"path"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/rawjson/jsontest"
)

func TestPath(t *testing.T) {
	for sent, want := range map[string]string{
		"": "/", "*": "/*", "/a/": "/a/", "/a/..": "/", "/a/b/.": "/a/b/", "/../a": "/a", "/..;x/a%3bb": "/a",
		"/.well-known/%7e%c3%a9 é": "/.well-known/~%C3%A9%20%C3%A9", "/a%2fb": "/a%2Fb", "/100%": "/100%25", "/%252F": "/%252F",
	} {
		if got := Path(sent); got != want {
			t.Errorf("%q gives %q, want %q", sent, got, want)
		}
	}
	g := jsontest.New(1)
	for range 5000 {
		sent := "/"
		for range g.IntN(8) {
			sent += g.Pick("/", "/", ".", "..", "a", "b")
		}
		if got := Path(sent); path.Clean(got) != path.Clean(sent) || strings.TrimSuffix(got, "/") != strings.TrimSuffix(path.Clean(got), "/") {
			t.Fatalf("%q gives %q, and path.Clean %q", sent, got, path.Clean(sent))
		}
	}
}

func FuzzPath(f *testing.F) {
	f.Add("/a;x//%2e%2e/%7e%2f é/100%/.")
	f.Fuzz(func(t *testing.T, sent string) {
		once := Path(sent)
		if Path(once) != once || strings.Contains(once+"/", "/../") || strings.Contains(once, "//") {
			t.Fatalf("%q gives %q, which is not canonical", sent, once)
		}
	})
}
