package rawjson_test

import (
	"encoding/json/jsontext"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rawjson"
)

func FuzzPointer(f *testing.F) {
	for _, text := range []string{"", "/", "/a/0", "/~01/~1", "/~", "a"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return // no YAML file holds it
		}
		got, err := rawjson.ParsePointer(text)
		want := jsontext.Pointer(text)
		if (err == nil) != want.IsValid() && !slices.Contains([]rune(text), utf8.RuneError) || err == nil && !slices.Equal(got, slices.Collect(want.Tokens())) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
