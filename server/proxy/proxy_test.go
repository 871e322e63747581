package proxy

import (
	"bytes"
	"errors"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rewrite"
)

func TestBufferHoldsUpToItsLimit(t *testing.T) {
	for _, size := range []int{0, 1, 4096, 4097, 50_000} {
		sent := bytes.Repeat([]byte("0123456789"), size)[:size]
		for _, length := range []int{unknownLength, size} {
			var b buffer
			stream := iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(sent)))
			if size > 0 && !errors.Is(b.fill(stream, length, size-1), errTooLarge) {
				t.Errorf("%d bytes fit under their size", size)
			}
			if err := b.fill(stream, length, size); err != nil || !bytes.Equal(b.bytes(), sent) {
				t.Errorf("of %d bytes, %d are held: %v", size, b.size, err)
			}
		}
	}
}

// FuzzParsePage checks that the host which is judged is the one that another reader finds.
func FuzzParsePage(f *testing.F) {
	for _, page := range []string{"https://a.example/b//c", "HTTP://[2001:db8::1]:80", "https://a.example\\@b.example/", "https://a.example:0/", "ftp://a.example"} {
		f.Add(page)
	}
	f.Fuzz(func(t *testing.T, page string) {
		origin, path := parsePage(page)
		if origin == nil || strings.ContainsAny(page, "?#") { // route has dealt with both
			return
		}
		if !strings.HasSuffix(page+"/", path) && !strings.HasSuffix(page, path) {
			t.Errorf("%q has the path %q", page, path)
		}
		if whole, err := url.Parse(page); err == nil && (whole.Host != origin.Host || whole.Scheme != origin.Scheme || whole.User != nil) {
			t.Errorf("%q is taken for %s", page, origin)
		}
	})
}

// FuzzMirrors checks that any text goes into a header safely, and is then found among the arguments.
func FuzzMirrors(f *testing.F) {
	for _, text := range []string{"plain", " padded", "line\r\nbreak", "«pin»", "=?base64?YQ==?=", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		header := encodeMirror(text)
		params := rawjson.Value(`{"arguments":{"a":[1],"b":{"c":` + rewrite.Quote(text) + `}}}`)
		if at := findMirrored(params, "Other", header); strings.Join(at, "/") != "arguments/b/c" || strings.ContainsAny(header, "\r\n\x00") {
			t.Errorf("%q becomes %q, found at %q", text, header, at)
		}
	})
}
