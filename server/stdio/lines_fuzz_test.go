package stdio

import (
	"slices"
	"strings"
	"testing"
)

func FuzzLines(f *testing.F) {
	f.Add("\uFEFF{}\r\n \n[1,2,3,4,5,6]\n{", uint8(8))
	f.Fuzz(func(t *testing.T, stream string, limit uint8) {
		type line struct {
			text  string
			whole bool
		}
		var got, want []line
		for text, whole := range lines(strings.NewReader(stream), int(limit)) {
			got = append(got, line{text, whole})
		}
		for text := range strings.SplitSeq(stream, "\n") {
			l := line{strings.TrimPrefix(text[:min(len(text), int(limit))], "\uFEFF"), len(text) <= int(limit)}
			if !l.whole || strings.TrimSpace(l.text) != "" {
				want = append(want, l)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
