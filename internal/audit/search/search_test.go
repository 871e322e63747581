package search

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/audit/segment"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// ids is an Output that keeps correlation ids.
type ids []string

func (s *ids) Show(r *Record) error { *s = append(*s, r.CorrelationID); return nil }
func (s *ids) Flush() error         { return nil }

// writer appends random decisions to two logs that rotate often.
type writer struct {
	rng     *rand.Rand
	logs    []*audit.Log
	written []audit.Authorization
}

func newWriter(t testing.TB, path string, rotateSize int64) *writer {
	dir, err := audit.OpenDir(path, "test", audit.Care{RotateSize: rotateSize})
	must(t, err)
	t.Cleanup(func() { must(t, dir.Close()) })
	w := &writer{rng: rand.New(rand.NewPCG(1, 2))}
	for _, component := range []audit.Component{audit.Gateway, audit.Middleware} {
		log, err := dir.Log(component)
		must(t, err)
		w.logs = append(w.logs, log)
	}
	return w
}

// Some of these words are parts of others, some need escapes, and "deny" turns up in other fields.
var words = []string{"a", "ab", "deny", `q"x`, "é\\", "Read-File"}

func (w *writer) write(t testing.TB) {
	r := audit.Authorization{
		Time: time.Now(), CorrelationID: fmt.Sprint("c", len(w.written)), SessionID: pick(w.rng, "a", "ab", "id"),
		SandboxName: pick(w.rng, words...), Tool: pick(w.rng, words...), Allowed: pick(w.rng, true, false),
		Statements: []string{pick(w.rng, words...) + "/" + pick(w.rng, words...)},
	}
	must(t, pick(w.rng, w.logs...).Append(&r))
	w.written = append(w.written, r)
}

func (w *writer) oracle(q *Query) (want ids) {
	either := func(wanted string, values ...string) bool { return slices.Contains(append(values, ""), wanted) }
	for _, r := range w.written {
		rule, id, _ := strings.Cut(r.Statements[0], "/")
		if either(q.ID, r.CorrelationID) && either(q.Sandbox, r.SessionID, r.SandboxName) && either(q.Tool, r.Tool) &&
			either(q.Rule, rule, id, r.Statements[0]) && either(q.Decision, map[bool]string{true: "allow", false: "deny"}[r.Allowed]) &&
			r.Time.Compare(q.Since) >= 0 && (q.Until.IsZero() || r.Time.Compare(q.Until) <= 0) {
			want = append(want, r.CorrelationID)
		}
	}
	if q.Limit > 0 && len(want) > q.Limit {
		return want[len(want)-q.Limit:]
	}
	return want
}

func TestSearchAgreesWithAPlainFilter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		w, rng, found := newWriter(t, dir, 32<<10), rand.New(rand.NewPCG(3, 4)), 0
		for range 300 {
			w.write(t)
			time.Sleep(20 * time.Second)
		}
		maybe := func(choices ...string) string { return pick(rng, "", "", pick(rng, choices...)) }
		moment := func() time.Time { return pick(rng, time.Time{}, pick(rng, w.written...).Time) }
		for range 100 {
			q := &Query{
				Dir: dir, Limit: pick(rng, 0, 0, 1, 7, 120),
				ID: maybe("", "", "c1", "c17"), Sandbox: maybe(words...), Tool: maybe(words...), Rule: maybe(append(words, "a/ab")...),
				Decision: maybe("allow", "deny"), Since: moment(), Until: moment(),
			}
			var got ids
			must(t, q.Run(t.Context(), &got))
			if want := w.oracle(q); !slices.Equal(got, want) {
				t.Fatalf("%+v found\n%v, want\n%v", q, got, want)
			}
			found += len(got)
		}
		if found < 1000 {
			t.Errorf("the queries found only %d records", found)
		}
	})
}

func TestFollowShowsEachRecordOnce(t *testing.T) {
	for _, limit := range []int{0, 3} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			w := newWriter(t, dir, 8<<10)
			burst := func(n int) {
				for range n {
					w.write(t)
					time.Sleep(time.Millisecond)
				}
			}
			burst(50)
			ctx, stop := context.WithCancel(t.Context())
			var got ids
			done := make(chan error)
			go func() { done <- (&Query{Dir: dir, Follow: true, Limit: limit}).Run(ctx, &got) }()
			synctest.Wait()
			for _, n := range []int{0, 1, 1, 9, 20, 100, 2, 30} {
				burst(n)
				time.Sleep(followInterval + time.Millisecond)
			}
			stop()
			must(t, <-done)
			want := w.oracle(&Query{})
			if limit > 0 {
				want = want[50-limit:]
			}
			if !slices.Equal(got, want) {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestSearchesDuringRotationMissNothing(t *testing.T) {
	dir := t.TempDir()
	w := newWriter(t, dir, 16<<10)
	progress := make(chan int)
	go func() {
		defer close(progress)
		for i := range 600 {
			if w.write(t); i%50 == 0 {
				progress <- i + 1
			}
		}
	}()
	for written := range progress {
		var got ids
		if err := (&Query{Dir: dir}).Run(t.Context(), &got); err != nil {
			t.Error(err)
		}
		counts := map[string]int{}
		for _, id := range got {
			counts[id]++
		}
		for i := range written {
			if n := counts[fmt.Sprint("c", i)]; n != 1 {
				t.Errorf("record %d was shown %d times", i, n)
			}
		}
	}
}

func TestDamageHidesNothingElse(t *testing.T) {
	dir := t.TempDir()
	active := segment.ActivePath(dir, "x")
	record := func(id string) string {
		return `{"timestamp":"2027-01-02T03:04:05Z","event_type":"authorization","verb":"tool.read","correlation_id":"` + id + `"}`
	}
	must(t, os.WriteFile(active, []byte(record("one")+"\r\n\n"+record("torn")[:90]+"\n"+record("two")+"\n"+record("unfinished")), 0o600))
	var got ids
	query := &Query{Dir: dir, Tool: "read"}
	must(t, query.Run(t.Context(), &got))
	must(t, os.WriteFile(segment.RotatedPath(active, time.Now())+".zst", []byte("not compressed"), 0o600))
	if err := query.Run(t.Context(), &got); err == nil || !slices.Equal(got, ids{"one", "two", "one", "two"}) {
		t.Errorf("got %v, %v", got, err)
	}
	if (&Query{Dir: filepath.Join(dir, "absent")}).Run(t.Context(), &got) == nil {
		t.Error("searched a directory that does not exist")
	}
}

func FuzzOutputIsInert(f *testing.F) {
	for _, text := range []string{"plain é", "\x1b[2J\a\r\n", "\u009b31m\x7f", "\u202egnp.exe\u2028", "\U000e0041"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		r := &Record{SessionID: text, Verb: text, Decision: text, ReasonCode: text}
		r.Error.Message, r.Extensions.Sluice.Statements = text, []string{text}
		var err error
		r.Line, err = json.Marshal(r)
		must(t, err)
		var table, lines bytes.Buffer
		for _, out := range []Output{NewTable(&table), NewLines(&lines)} {
			must(t, out.Show(r))
			must(t, out.Flush())
		}
		shown := table.String() + lines.String()
		if strings.Count(shown, "\n") != 3 || strings.ContainsFunc(shown, func(c rune) bool { return c != '\n' && !unicode.IsGraphic(c) }) {
			t.Errorf("shown as %q", shown)
		}
		again := &Record{Line: r.Line}
		if err := json.Unmarshal(lines.Bytes(), again); err != nil || !reflect.DeepEqual(again, r) {
			t.Errorf("%s no longer says %s: %v", lines.Bytes(), r.Line, err)
		}
	})
}

func BenchmarkSearchByID(b *testing.B) {
	dir := b.TempDir()
	w := newWriter(b, dir, 1<<30)
	for range 50_000 {
		w.write(b)
	}
	for b.Loop() {
		var got ids
		if err := (&Query{Dir: dir, ID: "c31416"}).Run(b.Context(), &got); err != nil || len(got) != 1 {
			b.Fatal(got, err)
		}
	}
}
