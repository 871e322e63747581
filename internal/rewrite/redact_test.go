package rewrite

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rawjson/jsontest"
)

func masksOf(text string, patterns ...string) (masks []Mask) {
	for _, pattern := range patterns {
		for _, span := range regexp.MustCompile(pattern).FindAllStringIndex(text, -1) {
			masks = append(masks, Mask{span[0], span[1], "#"})
		}
	}
	return masks
}

func TestRedactJSON(t *testing.T) {
	for name, test := range map[string]struct {
		text     string
		patterns []string
		except   string
		want     string
	}{
		"across values":          {`{"a":"xBEGIN","b":["y",7,true],"c":"ENDz"}`, []string{`BEGIN.*END`}, "/none", `{"a":"x#","b":["#","#",true],"c":"#z"}`},
		"whole escapes":          {`"\nabc\u00e9\ud83d\ude00"`, []string{`nabc.u00e9.ud83d`}, "/none", `"\n#\ud83d\ude00"`},
		"part of a number":       {`[-12.5e3,12]`, []string{`12`, `3`}, "/none", `["-#.5e#","#"]`},
		"a number alone":         {`12`, []string{`2`}, "/none", `"1#"`},
		"inside a key":           {`{"to ana":"pw","x":1}`, []string{`ana`, `na":"pw`}, "/none", `{"to #":"#","x":1}`},
		"overlapping":            {`"abcde fg"`, []string{`bcd`, `abc`, `f`, `g`}, "/none", `"#e ##"`},
		"a message's id":         {`[{"id":77,"jsonrpc":"2.0","p":{"id":77}},{"id":77}]`, []string{`77`}, "/none", `[{"id":77,"jsonrpc":"2.0","p":{"id":"#"}},{"id":"#"}]`},
		"ids of no message":      {`{"id":77,"id":77,"p":{"jsonrpc":"2.0"}}`, []string{`77`}, "/none", `{"id":"#","id":"#","p":{"jsonrpc":"2.0"}}`},
		"within a longer mask":   {`{"to ana":"pw"}`, []string{`to.*pw`, `ana`}, "/none", `{"to #":"#"}`},
		"an id that is an array": {`{"jsonrpc":"2.0","id":["s"]}`, []string{`"s"`}, "/none", `{"jsonrpc":"2.0","id":["#"]}`},
		"spared subtrees":        {`{"t":[{"s":{"s":"s"}},{"x":"s"}]} {"t":[{"s":"s"}]}`, []string{`:.*`}, "/t/*/s", `{"t":[{"s":{"s":"s"}},{"x":"#"}]} {"t":[{"s":"s"}]}`},
		"nothing left":           {`{"a":"s"}`, []string{`s`}, "/a", ``},
	} {
		masks := Spare(masksOf(test.text, test.patterns...), test.text, []rawjson.Pointer{mustPointer(t, test.except)}, false)
		if got, changed := RedactJSON(nil, test.text, masks); string(got) != test.want || changed != (test.want != "") {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
}

func TestRedactText(t *testing.T) {
	if got, _ := RedactText(nil, "abcde f", masksOf("abcde f", "f", "bcd", "ab")); string(got) != "#e #" {
		t.Errorf("got %s", got)
	}
}

func TestAnyMasksKeepJSONWellFormed(t *testing.T) {
	g := jsontest.New(2)
	for range 20000 {
		text := g.Value(3)
		var masks []Mask
		for range g.IntN(6) {
			start := g.IntN(len(text))
			end := min(len(text), start+1+g.IntN(1<<g.IntN(7)))
			if utf8.ValidString(text[start:end]) {
				masks = append(masks, Mask{start, end, g.Pick("", `\"`, "#")})
			}
		}
		got, changed := RedactJSON(nil, text, slices.Clone(masks))
		if changed && (!json.Valid(got) || !utf8.Valid(got)) {
			t.Fatalf("%v in %s gives %s", masks, text, got)
		}
	}
}

// Redacting a string in place must equal decoding it, replacing and encoding again.
func TestRedactionEqualsReplacingDecodedText(t *testing.T) {
	g := jsontest.New(3)
	pattern := regexp.MustCompile(`x+|漢.|😀\n?|\\"`)
	for range 5000 {
		var plain strings.Builder
		for range g.IntN(30) {
			plain.WriteString(g.Pick(g.Words...))
		}
		text := "[" + g.Quote(plain.String()) + "]"
		masks := masksOf(plain.String(), pattern.String())
		AsSent(masks, text, 2, len(text)-2)
		want := "[" + Quote(pattern.ReplaceAllString(plain.String(), "#")) + "]"
		if got, changed := RedactJSON(nil, text, masks); changed != (len(masks) > 0) || changed && !sameJSON(t, string(got), want) {
			t.Fatalf("%s gives %s, want %s", text, got, want)
		}
	}
}
