package body

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rawjson/jsontest"
)

const (
	aCall = `{"method":"tools/call","params":{"name":"erase"}}`
	limit = 1 << 20
)

func read(sent string, headers ...string) (*Body, error) {
	var format Format
	for pair := range slices.Chunk(headers, 2) {
		format.AddHeader(pair[0], pair[1])
	}
	b := new(Body)
	return b, b.Read([]byte(sent), format, limit)
}

// reading is what policy learns from a body.
type reading struct {
	Err       error
	Shape     Shape
	IsCall    bool
	Tool      string
	Arguments []Argument
}

// standardMembers lists an object's members, repeats included, by jsontext.
func standardMembers(value jsontext.Value) (members []Argument) {
	if value.Kind() != '{' {
		return nil
	}
	dec := jsontext.NewDecoder(bytes.NewReader(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for _, _ = dec.ReadToken(); dec.PeekKind() == '"'; {
		key, _ := dec.ReadToken()
		name := key.String()
		member, _ := dec.ReadValue()
		members = append(members, Argument{name, rawjson.Value(member)})
	}
	return members
}

func standardString(value rawjson.Value) (text string, ok bool) {
	return text, value.Kind() == rawjson.String && json.Unmarshal([]byte(value), &text) == nil
}

func standardHoldsCall(value jsontext.Value) bool {
	var batch []jsontext.Value
	if value.Kind() == '[' && json.Unmarshal(value, &batch) == nil {
		return slices.ContainsFunc(batch, standardHoldsCall)
	}
	return slices.ContainsFunc(standardMembers(value), func(m Argument) bool {
		text, _ := standardString(m.Value)
		return strings.EqualFold(m.Name, "method") && text == toolsCall
	})
}

func standardCall(value jsontext.Value) reading {
	sound := value.IsValid(jsontext.AllowInvalidUTF8(true)) // refuses repeated keys
	member := func(object rawjson.Value, name string) (found rawjson.Value) {
		for _, m := range standardMembers(jsontext.Value(object)) {
			if strings.EqualFold(m.Name, name) {
				found, sound = m.Value, sound && m.Name == name
			}
		}
		return found
	}
	member(rawjson.Value(value), "method")
	params := member(rawjson.Value(value), "params")
	tool, named := standardString(member(params, "name"))
	args := member(params, "arguments")
	if !sound || !named || args != "" && args != "null" && args[0] != '{' {
		return reading{Err: ErrInvalidCall}
	}
	return reading{Shape: JSON, IsCall: true, Tool: tool, Arguments: standardMembers(jsontext.Value(args))}
}

// standardReading reads text with the standard library alone.
func standardReading(text string) reading {
	var values []jsontext.Value
	dec := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	value, err := dec.ReadValue()
	for ; err == nil; value, err = dec.ReadValue() {
		values = append(values, value.Clone())
	}
	valid := errors.Is(err, io.EOF) && utf8.ValidString(text) && len(values) > 0
	holdsCall := slices.ContainsFunc(values, standardHoldsCall)
	opens := opening(text) == '{' || opening(text) == '['
	switch {
	case holdsCall && valid && len(values) == 1 && values[0].Kind() == '{':
		return standardCall(values[0])
	case holdsCall:
		return reading{Err: ErrInvalidCall}
	case valid && len(values) == 1:
		return reading{Shape: JSON}
	case valid && strings.ContainsAny(text, `{["`):
		return reading{Shape: Sequence}
	case opens && strings.Contains(text+new(rawjson.Arena).Unescape(text), toolsCall):
		return reading{Err: ErrInvalidCall}
	case opens:
		return reading{Shape: Malformed}
	}
	return reading{}
}

func checkAgainstStandard(t *testing.T, text string) reading {
	t.Helper()
	b, err := read(text)
	got := reading{Err: err}
	if err == nil {
		got = reading{nil, b.Shape, b.IsCall, b.Tool, b.Arguments}
	}
	want := standardReading(text)
	// A call cut short after a scalar is refused, though no decoder would yield it.
	if want.Err == nil && want.Shape == Other && errors.Is(err, ErrInvalidCall) && strings.Contains(new(rawjson.Arena).Unescape(text), toolsCall) {
		return want
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%q\n got %+v\nwant %+v", text, got, want)
	}
	return got
}

func TestReadingEqualsStandardDecoder(t *testing.T) {
	g := jsontest.New(1)
	g.RepeatKeys = true
	member := func(name, value string) string {
		if g.IntN(25) == 0 {
			name = g.Pick(strings.ToUpper(name), strings.ReplaceAll(name, "s", "ſ"), "method", "other")
		}
		if g.IntN(12) == 0 {
			value = g.Value(1)
		}
		return g.Quote(name) + ":" + value
	}
	object := func(members ...string) string {
		g.Shuffle(len(members), reflect.Swapper(members))
		return "{" + strings.Join(members, ",") + "}"
	}
	calls := 0
	for range 20000 {
		params := object(member("name", g.Quote("é/tool")), member("arguments", g.Object(2)))
		text := object(member("id", "1"), member("method", g.Quote(toolsCall)), member("params", params))
		switch g.IntN(10) {
		case 0:
			text = g.Damage(text)
		case 1:
			text = "[" + g.Value(1) + ",[" + text + "]]"
		case 2:
			text = g.Pick(text+"\n"+g.Value(1), g.Value(1)+"\n"+text)
		}
		if checkAgainstStandard(t, text).IsCall {
			calls++
		}
	}
	if calls < 5000 {
		t.Errorf("only %d texts were sound calls", calls)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{aCall, "[" + aCall + "]", `{"a":1}{"b":"tools/call"}`, `{"METHOD":"tools\/call"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		b, err := read(text)
		if b.mark == nil && !errors.Is(err, ErrUnreadable) {
			checkAgainstStandard(t, text)
		}
	})
}

func compress(t *testing.T, coding, text string) string {
	t.Helper()
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "zstd":
		w, err = zstd.NewWriter(&out)
	default:
		w, err = brotli.NewWriter(&out, 4)
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestContentCodings(t *testing.T) {
	for _, coding := range []string{"gzip", "deflate", "zstd", "br"} {
		packed := compress(t, coding, aCall)
		for name, test := range map[string]struct {
			sent, header string
			want         error
		}{
			"alone":        {packed, coding, nil},
			"in capitals":  {packed, "identity, " + strings.ToUpper(coding), nil},
			"under gzip":   {compress(t, "gzip", packed), coding + ",gzip", nil},
			"at the limit": {compress(t, coding, aCall+strings.Repeat(" ", limit-len(aCall))), coding, nil},
			"a bomb":       {compress(t, coding, strings.Repeat(" ", limit+1)), coding, ErrTooLarge},
			"cut short":    {packed[:len(packed)-3], coding, ErrUnreadable},
			"with a tail":  {packed + aCall, coding, ErrUnreadable},
			"with a byte":  {packed + "x", coding, ErrUnreadable},
			"not packed":   {aCall, coding, ErrUnreadable},
			"three deep":   {compress(t, "gzip", compress(t, "gzip", packed)), coding + ",gzip,gzip", ErrUnreadable},
		} {
			b, err := read(test.sent, "Content-Encoding", test.header)
			if !errors.Is(err, test.want) || err == nil && b.Tool != "erase" {
				t.Errorf("%s %s: tool %q, %v; want %v", coding, name, b.Tool, err, test.want)
			}
		}
	}
}

func TestLaterStreamsAreRead(t *testing.T) {
	for _, coding := range []string{"gzip", "zstd"} {
		b, err := read(compress(t, coding, aCall[:9])+compress(t, coding, aCall[9:]), "content-encoding", coding)
		if err != nil || !b.IsCall {
			t.Errorf("%s: %q, %v", coding, b.Text, err)
		}
	}
}

func TestCharsets(t *testing.T) {
	in := func(e encoding.Encoding, text string) string {
		out, err := e.NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	marked16 := in(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), aCall)
	for name, test := range map[string]struct {
		sent, contentType string
		want              error
		isCall            bool
	}{
		"UTF-8 mark":           {"\ufeff" + aCall, "", nil, true},
		"two marks":            {"\ufeff\ufeff" + aCall, "", ErrInvalidCall, false},
		"UTF-16 mark":          {marked16, "application/json; charset=UTF-16", nil, true},
		"the other order":      {marked16, "application/json; charset=utf-16le", ErrUnreadable, false},
		"unmarked UTF-16LE":    {in(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "\n "+aCall), "", ErrUnreadable, false},
		"unmarked UTF-16BE":    {in(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "[1]"), "", ErrUnreadable, false},
		"marked UTF-32LE":      {in(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), aCall), "", ErrUnreadable, false},
		"marked UTF-32BE":      {in(utf32.UTF32(utf32.BigEndian, utf32.UseBOM), aCall), "", ErrUnreadable, false},
		"unmarked UTF-32":      {in(utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), aCall), "", ErrUnreadable, false},
		"Latin-1":              {aCall, `application/json;charset="ISO-8859-1"`, nil, true},
		"a second charset":     {aCall, "application/ld+JSON; charset=utf-8; Charset=ibm037", ErrUnreadable, false},
		"NUL in JSON":          {"x\x00", "application/json", ErrUnreadable, false},
		"other text":           {"caf\xe9", "text/plain; charset=koi8-r", nil, false},
		"an MP4 file":          {"\x00\x00\x00\x20ftypisom", "", nil, false},
		"a length of 91":       {"\x00\x00\x00[\x0a\x03abc", "", nil, false},
		"a surrogate in UTF-8": {strings.Replace(aCall, "erase", "\xed\xa0\x80", 1), "", ErrInvalidCall, false},
		"too deep":             {strings.Repeat("[", rawjson.MaxDepth+1), "", ErrUnreadable, false},
	} {
		b, err := read(test.sent, "content-type", test.contentType)
		if !errors.Is(err, test.want) || err == nil && b.IsCall != test.isCall {
			t.Errorf("%s: call %v, %v; want %v, %v", name, b.IsCall, err, test.isCall, test.want)
		}
		if err == nil && b.IsText() && string(b.Encode([]byte(b.Text))) != test.sent {
			t.Errorf("%s does not survive a round trip", name)
		}
	}
}
