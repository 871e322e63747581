package cases

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"
)

const sample = `bundle: ../office
defaults: {url: "https://a.example/mcp", config: {namespace: lab}}
cases:
  - name: a call
    request:
      headers: {x-b: [1, two], x-a: æ}
      call: {name: pay, arguments: {z: 1.50, a: [0x1F, ~, True, "7", 2027-01-05], 9: 12345678901234567890123}}
    want: {decision: allow, body: "", findings: []}
  - request: {url: "http://b.example", config: {}, body_file: bodies/note}
    want: {decision: deny, reason_code: c, reason: r, body_json: {n: 1}, headers: [remove x]}
  - {name: no body, want: {}}
`

func loadText(text string) (*File, error) {
	return LoadFS(fstest.MapFS{
		"dir/my.cases.yaml": {Data: []byte(text)},
		"dir/bodies/note":   {Data: []byte("\xff\x00")},
	}, "dir/my.cases.yaml")
}

func TestLoad(t *testing.T) {
	want := &File{Bundle: "office", Cases: []Case{{
		Name: "a call",
		Request: Request{
			URL: "https://a.example/mcp", Method: "POST", Config: `{"namespace":"lab"}`,
			Headers: []Header{{"x-b", "1"}, {"x-b", "two"}, {"x-a", "æ"}},
			Body: []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay","arguments":` +
				`{"z":1.50,"a":[31,null,true,"7","2027-01-05"],"9":12345678901234567890123}}}`),
		},
		Want: Want{Decision: Allow, Body: []byte{}, Findings: []string{}},
	}, {
		Name:    "the case at line 9",
		Request: Request{URL: "http://b.example", Method: "POST", Config: "{}", Body: []byte("\xff\x00")},
		Want:    Want{Decision: Deny, ReasonCode: "c", Reason: "r", BodyJSON: `{"n":1}`, Headers: []string{"remove x"}},
	}, {
		Name:    "no body",
		Request: Request{URL: "https://a.example/mcp", Method: "GET", Config: `{"namespace":"lab"}`},
	}}}
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+sample)))
	if err != nil {
		t.Fatal(err)
	}
	for saved, text := range map[string]string{
		"plain":        sample,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16":       string(wide),
	} {
		if got, err := loadText(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v\nwant %+v", saved, got, err, want)
		}
	}
}

func TestLoadMistakes(t *testing.T) {
	for entry, want := range map[string]string{
		`{expect: {}}`:                                     `unknown key "expect"`,
		`{want: {verdict: allow}}`:                         `unknown key "verdict"`,
		`{want: {decision: permit}}`:                       "allow, deny",
		`{want: {decision: allow, decision: deny}}`:        "duplicate key",
		`{want: {body: a, body_json: 1}}`:                  "only one of body and body_json",
		`{name: idle}`:                                     `no "want"`,
		`{want: {}, request: {call: {}, body: a}}`:         "only one of call, body and body_file",
		`{want: {}, request: {call: pay}}`:                 "call must be a mapping",
		`{want: {}, request: {call: &a {x: *a}}}`:          "alias",
		`{want: {}, request: {call: {n: .inf}}}`:           ".inf",
		`{want: {}, request: {body_file: gone}}`:           "dir/gone",
		`{want: {}, request: {url: a.example/x}}`:          "must begin with http",
		`{want: {}, request: {url: "http://a:70000"}}`:     "port above",
		`{want: {}, request: {config: [a]}}`:               "config must be a mapping",
		`{want: {}, request: {headers: [a]}}`:              "a mapping",
		`{want: {}, request: {body: {jsonrpc: unquoted}}}`: "a string",
		`@`: "cannot start any token",
	} {
		_, err := loadText("cases:\n  - " + entry)
		if err == nil || !strings.HasPrefix(err.Error(), "dir/my.cases.yaml:2:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want line 2 and %q", entry, err, want)
		}
	}
}

func TestLoadReportsMistakesTogether(t *testing.T) {
	_, err := loadText("bundel: x\ncases:\n  - {title: a, want: {}}\n  - {request: {urk: b}, want: {}}\n")
	if err == nil || strings.Count(err.Error(), "my.cases.yaml:") != 3 {
		t.Errorf("got %v, want three mistakes", err)
	}
}

func TestLoadRefusesAFileWithoutCases(t *testing.T) {
	for _, text := range []string{"", "bundle: office"} {
		if _, err := loadText(text); err == nil || !strings.HasPrefix(err.Error(), "dir/my.cases.yaml") {
			t.Errorf("%q: got %v, want an error that names the file", text, err)
		}
	}
}

func TestLoadResolvesPathsOnDisk(t *testing.T) {
	dir := filepath.Join("..", "..", "testdata", "cases")
	file, err := Load(filepath.Join(dir, "stricter.cases.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if want := filepath.Join(dir, "office"); file.Bundle != want {
		t.Errorf("bundle is %q, want %q", file.Bundle, want)
	}
	if body := string(file.Cases[0].Request.Body); !strings.HasPrefix(body, "\x1f\x8b") {
		t.Errorf("body is %q, want the gzipped file", body)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := loadText(text)
		if err != nil {
			return
		}
		for _, c := range file.Cases {
			if _, err := c.Request.Evaluation("sandbox", "request"); err != nil {
				t.Errorf("a loaded request cannot be sent: %v", err)
			}
			if c.Want.BodyJSON != "" && !jsontext.Value(c.Want.BodyJSON).IsValid() {
				t.Errorf("body_json became %s", c.Want.BodyJSON)
			}
		}
	})
}
