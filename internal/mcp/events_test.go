package mcp_test

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/mcp"
)

func shout(data string) (string, bool) {
	if !strings.Contains(data, "x") {
		return data, false
	}
	return "X" + strings.ReplaceAll(data, "\n", "|") + "\nX", true
}

func filterInChunks(t *testing.T, stream string, size int, edit func(string) (string, bool)) string {
	t.Helper()
	f := mcp.EventFilter{Edit: edit, Limit: len(stream)}
	var out []byte
	for chunk := range slices.Chunk([]byte(stream), size) {
		var err error
		if out, err = f.Push(out, chunk); err != nil {
			t.Fatal(err)
		}
	}
	return string(f.End(out))
}

type event struct{ data, others []string }

// parseEvents is a plain reader of a whole stream.
func parseEvents(stream string) []event {
	events := []event{{}}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(stream, "\uFEFF"))) {
		line = strings.TrimSuffix(line, "\n")
		last := &events[len(events)-1]
		switch field, value, _ := strings.Cut(line, ":"); {
		case line == "":
			events = append(events, event{})
		case field == "data":
			last.data = append(last.data, strings.TrimPrefix(value, " "))
		default:
			last.others = append(last.others, line)
		}
	}
	return events
}

func checkStream(t *testing.T, stream string, size int) {
	t.Helper()
	want, edited := parseEvents(stream), false
	for i, e := range want {
		if data, changed := shout(strings.Join(e.data, "\n")); changed {
			want[i].data, edited = strings.Split(data, "\n"), true
		}
	}
	got := filterInChunks(t, stream, size, shout)
	if !reflect.DeepEqual(parseEvents(got), want) || !edited && got != stream {
		t.Fatalf("%q in chunks of %d became %q", stream, size, got)
	}
	if whole := filterInChunks(t, stream, len(stream)+1, shout); got != whole {
		t.Fatalf("%q became %q in chunks of %d, but %q whole", stream, got, size, whole)
	}
}

func TestEventFilterAgreesWithAPlainReader(t *testing.T) {
	pieces := []string{"\n", "\n", "\r", "\r\n", "data:", "data: ", "data", "x", "y", " ", ":", "id: 1", "retry: 5", "\uFEFF"}
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var stream strings.Builder
		for range r.IntN(24) {
			stream.WriteString(pieces[r.IntN(len(pieces))])
		}
		checkStream(t, stream.String(), 1+r.IntN(6))
	}
}

func FuzzEventFilter(f *testing.F) {
	f.Add("\uFEFFdata: x\r\nid: 1\r\ndata\r\n\r\n: ping\rdata:y\r\r", uint8(0))
	f.Fuzz(func(t *testing.T, stream string, size uint8) { checkStream(t, stream, int(size)+1) })
}

func TestEventFilterHidesTools(t *testing.T) {
	const before = "id: 0\r\ndata:\r\n\r\ndata: {\"method\":\"notifications/message\"}\r\n\r\nevent: message\r\n"
	got := filterInChunks(t, before+"data: {\"result\":\r\ndata: {\"tools\":[{\"name\":\"rm\"}]}}\r\nid: 1\r\n\r\n", 1, hideRm)
	if want := before + "data: {\"result\":\ndata: {\"tools\":[]}}\nid: 1\n\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEventFilterHoldsOnlyUnfinishedEvents(t *testing.T) {
	f := mcp.EventFilter{Edit: shout, Limit: 16}
	for _, step := range [][2]string{{": ping\n", ": ping\n"}, {"data: a\r", ""}, {"\r", "data: a\r\r"}, {"\ndata: 0123456789", "\n"}} {
		if out, err := f.Push(nil, []byte(step[0])); string(out) != step[1] || err != nil {
			t.Fatalf("Push(%q) = %q, %v; want %q", step[0], out, err, step[1])
		}
	}
	if _, err := f.Push(nil, []byte("a")); !errors.Is(err, mcp.ErrEventTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestAppendEvent(t *testing.T) {
	if got := string(mcp.AppendEvent(nil, "{\r\n\r\n\"a\":\r1}\n")); got != "event: message\ndata: {\ndata: \"a\":\ndata: 1}\n\n" {
		t.Errorf("got %q", got)
	}
}

func TestIsEventStream(t *testing.T) {
	for contentType, want := range map[string]bool{"Text/Event-Stream ; charset=utf-8": true, "text/event-streams": false, "": false} {
		if mcp.IsEventStream(contentType) != want {
			t.Errorf("IsEventStream(%q) != %v", contentType, want)
		}
	}
}
