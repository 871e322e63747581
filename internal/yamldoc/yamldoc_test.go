package yamldoc

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// parse returns the value of the key v in the first document of text.
func parse(t *testing.T, text string) (Node, *Problems) {
	t.Helper()
	problems := &Problems{}
	for root := range Documents("f", []byte(text), problems) {
		return root.Mapping().Get("v"), problems
	}
	t.Fatalf("no document in %q", text)
	return Node{}, nil
}

func TestScalarTypes(t *testing.T) {
	for want, scalars := range map[Type][]string{
		Null:        {"", "~", "null", "NULL", "!!null ~"},
		Bool:        {"true", "False", "TRUE", "!!bool true"},
		Number:      {"0", "-0", "+12", "0x1F", "-0o17", "0b101", "1.", ".5", "007.5", "1e3", "-.inf", ".nan", "!!int '3'"},
		String:      {"yes", "on", "No", "tRue", "2027-01-02", "007", "1_000", "1:30", "0X1F", "inf", "-.nan", "'3'", `"null"`, "!!str 3", "! 3", "|\n  3"},
		Unsupported: {"!custom 3", "!!int three", "!!binary aGk=", "!!set {a}"},
	} {
		for _, scalar := range scalars {
			if n, _ := parse(t, "v: "+scalar); n.Type() != want {
				t.Errorf("%q is %s, want %s", scalar, n.Type(), want)
			}
		}
	}
}

func TestInt(t *testing.T) {
	for text, want := range map[string]string{
		"3.0": "3", "1e3": "1000", "1200e-2": "12", "-0x10": "-16", "0o17": "15", "0b11": "3", "0xe": "14", "+7": "7", "010.0": "10", "0e999999999": "0",
		"9223372036854775807": "9223372036854775807", "-9223372036854775808": "-9223372036854775808", "9007199254740993.0": "9007199254740993",
		"9223372036854775808": "out of range", "-9223372036854775809": "out of range", "18446744073709551617": "out of range",
		"1e999999999": "out of range", "1e-999999999": "out of range", ".inf": "out of range", ".nan": "out of range",
		"0.5": "fraction", "1.00000000000000000001": "fraction", "'3'": "not a string", "1,000": "not a string",
	} {
		n, problems := parse(t, "v: "+text)
		got := Int[int64](n, math.MinInt64, math.MaxInt64)
		if got.OK() && fmt.Sprint(got.Value) != want || !got.OK() && !strings.Contains(problems.Error(), " "+want) {
			t.Errorf("%s gave %d, %v; want %s", text, got.Value, problems.Err(), want)
		}
	}
	for text, ok := range map[string]bool{"18446744073709551615": true, "18446744073709551616": false, "-1": false} {
		if n, _ := parse(t, "v: "+text); Int[uint64](n, 0, math.MaxUint64).OK() != ok {
			t.Errorf("%s as uint64: want OK %v", text, ok)
		}
	}
}

func TestJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{z: 1.50, a: [1e3, null, True], 7: "<é>\n"}`: `{"z":1.50,"a":[1e3,null,true],"7":"<é>\n"}`,
		`[0x10, +1, .5, 2., 007, yes, [], {}]`:        `[16,1,0.5,2,"007","yes",[],{}]`,
		`123456789012345678901234567890`:              `123456789012345678901234567890`,
		`[&a {x: 1, y: 2}, {y: 3, <<: *a}]`:           `[{"x":1,"y":2},{"y":3,"x":1}]`,
		`{<<: [{x: 1}, {x: 2, y: 2}], "<<": 3}`:       `{"<<":3,"x":1,"y":2}`,
	} {
		n, problems := parse(t, "v: "+text)
		if got := n.JSON(); !got.OK() || string(got.Value) != want {
			t.Errorf("%s gave %s, %v; want %s", text, got.Value, problems.Err(), want)
		}
	}
	for _, text := range []string{".inf", "{a: 1, a: 2}", "{[a]: 1}", "!x y", "{<<: 3}"} {
		if n, _ := parse(t, "v: "+text); !n.JSON().Faulty {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestEveryFaultIsReportedOnce(t *testing.T) {
	n, problems := parse(t, `v:
  colour: gren
  Name: x
  size: 1
  size: 2
  tags: {a: b}
  port: 80
  label:
`)
	m := n.Fields("name", "colour", "size", "tags", "owner", "port", "label", "note")
	name, owner, note, port := m.Require("name").Text(), m.Require("owner").Text(), m.Get("note").Text(), m.Get("port").Text()
	m.Require("label").Text()
	List(m.Get("tags"), Node.Text)
	m.Get("owner").Mapping()
	Enum(m.Get("colour"), "red", "green")
	want := `f:2:3: "v" has no "owner"
hint: add "owner:", or check its indentation
f:2:11: "colour" cannot be "gren"
hint: did you mean "green"?
f:3:3: unknown key "Name" in "v"
hint: did you mean "name"?
f:5:3: duplicate key "size"
hint: it is also on line 4; remove one, or put "---" between separate documents
f:6:9: "tags" must be a list, not a mapping
hint: start each item with "- ", or write [a, b]
f:8:9: "label" has no value
hint: write the value after the colon; quote it if it starts with #`
	if got := problems.Error(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if !name.Faulty || !owner.Faulty || note.Given || note.Position != m.Position() || !port.OK() || port.Value != "80" || !m.Faulty() {
		t.Errorf("fields: %+v %+v %+v %+v", name, owner, note, port)
	}
}

func TestUnreadableFiles(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 20 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for text, want := range map[string]string{
		laughs:           "aliases expand",
		"a: &a [*a]":     "f:1:4: nested more than",
		"a: &a {<<: *a}": "a value that contains it",
		strings.Repeat("[", 200) + strings.Repeat("]", 200): "nested more than",
		"a:\n\tb: c":         "hint: indent with spaces",
		"```yaml\na: b\n```": "Markdown",
		"a:\u00a0b\nc: d":    "no-break space",
		"a: b\n\tc: d":       "hint: indent with spaces",
		"a: b\n# caf\xe9\n":  "f:2:1: invalid YAML",
		`a: "\d+"`:           "single quotes",
		"a: *.example.org":   "quote",
		"a: 'x\n\n":          "starts on line 1",
	} {
		var problems Problems
		roots := slices.Collect(Documents("f", []byte(text), &problems))
		if len(roots) != 1 || !roots[0].Unreadable() || len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("%.30q: %v; want %q", text, problems.Err(), want)
		}
	}
}

func TestSourcePositions(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("v: |\r\n   a\r\n   bX\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"v: |\n    a\n      X\n":            "f:3:7",
		"# c\nv: |- # c\n\n\n  a X\n":       "f:5:5",
		"v: |2\n      a\n  X\n":             "f:3:3",
		"\ufeffv: |\r\n  a\r\n  éX\r\n":     "f:3:4",
		"a: &a |\n   X\nv: *a\n":            "f:2:4",
		utf16:                               "f:3:5",
		"{é: 1, v: a X}":                    "f:1:13",
		"\ufeffv: 'a X'":                    "f:1:7",
		`v: "\"a\" X"`:                      "f:1:4",
		"v: >\n  folded\n  onto a line X\n": "f:1:4",
	} {
		n, _ := parse(t, text)
		source := n.Source()
		before, _, _ := strings.Cut(source.Value, "X")
		lines := strings.Split(before, "\n")
		if got := source.At(len(lines), 1+len([]rune(lines[len(lines)-1]))); got.String() != want {
			t.Errorf("X in %q is at %s, want %s", text, got, want)
		}
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"control", "capability", "op"}
	for word, want := range map[string]string{
		"CONTROL": `did you mean "control"?`, "contorl": `did you mean "control"?`, "capabilty": `did you mean "capability"?`,
		"of": "use one of control, capability, op", "grant": "use one of control, capability, op",
	} {
		if got := Suggest(word, known); got != want {
			t.Errorf("%s: got %s, want %s", word, got, want)
		}
	}
}

func FuzzDocuments(f *testing.F) {
	for _, seed := range []string{"a: &a {b: [1, .5, 0x1f, ~]}\nc: {<<: *a}\n---\n|\n x\n", "? [a]\n: !!int x", "\xff\xfea\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var problems Problems
		for root := range Documents("f", data, &problems) {
			if got := root.JSON(); got.OK() && !got.Value.IsValid() {
				t.Errorf("invalid JSON %s", got.Value)
			}
			root.Source().At(2, 2)
			Int[int64](root, 0, 9)
		}
		for _, p := range problems {
			if p.Hint == "" || p.Position.File != "f" {
				t.Errorf("incomplete problem %+v", p)
			}
		}
	})
}
