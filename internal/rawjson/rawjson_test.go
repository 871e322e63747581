package rawjson

import (
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rawjson/jsontest"
)

func wellFormed(text string, pass func(*Cursor)) bool {
	c := NewCursor(text)
	pass(&c)
	return c.Err() == nil && c.AtEnd()
}

func skip(c *Cursor) { c.Skip() }

// descend passes a value by the iterators, where skip takes the fast path.
func descend(c *Cursor) {
	switch c.Peek() {
	case Object:
		for range c.Members() {
			descend(c)
		}
	case Array:
		for range c.Elements() {
			descend(c)
		}
	default:
		c.Skip()
	}
}

func checkAgainstDecoder(t *testing.T, text string) {
	t.Helper()
	want := json.Valid([]byte(text))
	if skipped, descended := wellFormed(text, skip), wellFormed(text, descend); skipped != want || descended != want {
		t.Fatalf("%q: Skip says %v, the iterators %v, encoding/json %v", text, skipped, descended, want)
	}
	c := NewCursor(text)
	if !want || c.Peek() != String || !utf8.ValidString(text) {
		return
	}
	var wantText string
	if err := json.Unmarshal([]byte(text), &wantText); err != nil {
		t.Fatal(err)
	}
	value := c.Skip()
	if got := value.Text(new(Arena)); got != wantText || value.Matches(wantText) != Exact {
		t.Fatalf("%q reads as %q, want %q", text, got, wantText)
	}
}

func TestGrammarEqualsStandardDecoder(t *testing.T) {
	g := jsontest.New(1)
	for range 20000 {
		text := g.Value(g.IntN(4))
		checkAgainstDecoder(t, text)
		checkAgainstDecoder(t, g.Damage(text))
	}
}

// Vectors read 64 bytes at once, so every escape is tried at every offset.
func TestEveryEscapeAtEveryOffset(t *testing.T) {
	inserts := []string{`\ud83d\ude00`, `\ud83d`, `\ude00\ud83d`, `\\\"`, `\\\\"`, `\u12`, `\u+123`, `\u1_23`}
	for b := range 256 {
		raw := string([]byte{byte(b)})
		inserts = append(inserts, raw, `\`+raw, `\u00a`+raw, `\u`+raw+`0a0`)
	}
	for _, insert := range inserts {
		for before := 10; before < 100; before++ {
			checkAgainstDecoder(t, `"`+strings.Repeat("x", before)+insert+strings.Repeat("y", 70)+`"`)
		}
	}
}

func FuzzGrammar(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-2.5e3,true,null]}`, `"` + strings.Repeat(`a\"\u00e9\\`, 20) + `"`, `[01]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Count(text, "[")+strings.Count(text, "{") <= MaxDepth {
			checkAgainstDecoder(t, text)
		}
	})
}

func TestDepthLimit(t *testing.T) {
	for _, pass := range []func(*Cursor){skip, descend} {
		for depth, want := range map[int]error{MaxDepth: nil, MaxDepth + 1: ErrTooDeep, 1 << 20: ErrTooDeep} {
			c := NewCursor(strings.Repeat("[", depth) + strings.Repeat("]", depth))
			if pass(&c); !errors.Is(c.Err(), want) {
				t.Errorf("depth %d: %v, want %v", depth, c.Err(), want)
			}
		}
	}
}

func TestIntEqualsExactArithmetic(t *testing.T) {
	g := jsontest.New(2)
	for range 50000 {
		text := g.Pick("", "-") +
			g.Pick("0", "1", "20", "105", "922337203685477580", "9223372036854775807", "9223372036854775808", "18446744073709551616", "100000000000000000000000") +
			g.Pick("", "", ".0", ".5", ".007", ".8", ".7", ".000000000000000000000001", ".10") +
			g.Pick("", fmt.Sprintf("e%d", g.IntN(60)-30), fmt.Sprintf("E+0%d", g.IntN(4)))
		exact, _ := new(big.Rat).SetString(text)
		wantOK := exact.IsInt() && exact.Num().IsInt64()
		if got, ok := Value(text).Int(); ok != wantOK || ok && got != exact.Num().Int64() {
			t.Fatalf("%s reads as %d, %v", text, got, ok)
		}
	}
	for text, wantOK := range map[Value]bool{"0e99999999999999999999": true, "1e99999999999999999999": false, "1e-99999999999999999999": false} {
		if _, ok := text.Int(); ok != wantOK {
			t.Errorf("%s: whole is %v", text, ok)
		}
	}
}

func TestHasRepeats(t *testing.T) {
	g := jsontest.New(3)
	for range 2000 {
		keys := make([]string, g.IntN(100))
		for i := range keys {
			keys[i] = fmt.Sprint(g.IntN(3000))
		}
		want := len(slices.Compact(slices.Sorted(slices.Values(keys)))) < len(keys)
		if HasRepeats(keys) != want {
			t.Fatalf("%q: want %v", keys, want)
		}
	}
}

func TestKeyIndexEqualsComparingInTurn(t *testing.T) {
	g := jsontest.New(6)
	word := func() string {
		return g.Pick("k", "K", "\u212a", "s", "ſ", "ı", "i", "ǅ", "ǆ") + fmt.Sprint(g.IntN(20))
	}
	for range 100 {
		keys := make([]string, 100)
		for i := range keys {
			keys[i] = word()
		}
		var index KeyIndex
		for range 100 {
			name, key := word(), func(i int) string { return keys[i] }
			place, found := index.Find(name, len(keys), key)
			wantPlace, want := new(KeyIndex).Find(name, len(keys), key)
			if min(found, OtherCase) != min(want, OtherCase) || found == Exact && place != wantPlace {
				t.Fatalf("%q in %q: %d at %d, want %d at %d", name, keys, found, place, want, wantPlace)
			}
		}
	}
}

// follow resolves one pointer the plain way, a token at a time.
func follow(value Value, pointer Pointer) Selected {
	for _, token := range pointer {
		var found Match
		switch c := value.Cursor(); value.Kind() {
		case Object:
			value, found = value.Member(token)
		case Array:
			for i := range c.Elements() {
				if element := c.Skip(); i == ArrayIndex(token) {
					value, found = element, Exact
				}
			}
		}
		if found != Exact {
			return Selected{Match: found}
		}
	}
	return Selected{value, Exact}
}

func TestSelectionEqualsOnePointerAtATime(t *testing.T) {
	g := jsontest.New(4)
	g.Keys, g.RepeatKeys = []string{"k", "K", "\u212a", "b", "0", "1"}, true
	for range 5000 {
		var selection Selection
		pointers := map[int]Pointer{}
		for i := range 20 * g.IntN(2) {
			selection.Add(Pointer{fmt.Sprint("unused", i)})
		}
		for range 1 + g.IntN(5) {
			pointer := make(Pointer, g.IntN(4))
			for i := range pointer {
				pointer[i] = g.Pick(g.Keys...)
			}
			pointers[selection.Add(pointer)] = pointer
		}
		value := Value(g.Value(3))
		c := value.Cursor()
		results := selection.Resolve(&c, nil)
		for id, pointer := range pointers {
			got, want := results[id], follow(value, pointer)
			inDoubt := got.Match > Exact && want.Match > Exact
			if !inDoubt && (got.Match != want.Match || got.Match == Exact && got.Value != want.Value) {
				t.Fatalf("%q in %s: %+v, want %+v", pointer, value, got, want)
			}
		}
	}
}

func TestParsePointer(t *testing.T) {
	if got, err := ParsePointer("/a~1b/~01/"); err != nil || !slices.Equal(got, Pointer{"a/b", "~1", ""}) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"a", "/a~", "/~2"} {
		if _, err := ParsePointer(bad); err == nil {
			t.Errorf("%q parsed", bad)
		}
	}
}

// BenchmarkSkip is the measurement that justifies this package.
func BenchmarkSkip(b *testing.B) {
	g := jsontest.New(5)
	words := strings.Fields(`the policy says that func main() { return "quoted" } é 12 tools are allowed here and there`)
	var messages []string
	for range 200 {
		var text strings.Builder
		for text.Len() < 1000 {
			text.WriteString(g.Pick(words...) + g.Pick(" ", " ", " ", " ", " ", " ", " ", " ", " ", "\n"))
		}
		content, _ := jsontext.AppendQuote(nil, text.String())
		messages = append(messages, `{"role":"user","content":`+string(content)+`}`)
	}
	text := `{"messages":[` + strings.Join(messages, ",") + `]}`
	asBytes := jsontext.Value(text)
	for name, valid := range map[string]func() bool{
		"rawjson":  func() bool { return wellFormed(text, skip) },
		"jsontext": func() bool { return asBytes.IsValid(jsontext.AllowDuplicateNames(true)) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if !valid() {
					b.Fatal("rejected")
				}
			}
		})
	}
}
