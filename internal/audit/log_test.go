package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/audit/audittest"
)

const middlewareFile = "apf-policy-gateway-middleware-audit.jsonl"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Log {
	t.Helper()
	l, err := Open(dir, Middleware, "test")
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

func appendID(l *Log, id string) error { return l.Append(&Authorization{CorrelationID: id}) }

func expectIDs(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	for _, record := range audittest.ReadDir(t, dir) {
		got = append(got, record["correlation_id"].(string))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the log holds %q, want %q", got, want)
	}
}

// appendTogether appends from many goroutines, and returns the ids that succeeded.
func appendTogether(l *Log, callers, each int) []string {
	var wg sync.WaitGroup
	accepted := make([][]string, callers)
	for caller := range callers {
		wg.Go(func() {
			for i := range each {
				if id := fmt.Sprintf("c%d-%d", caller, i); appendID(l, id) == nil {
					accepted[caller] = append(accepted[caller], id)
				}
			}
		})
	}
	wg.Wait()
	return slices.Concat(accepted...)
}

// limitSpace makes l's writes come up short once room is used up.
func limitSpace(l *Log, room *int) {
	l.file.write = func(f *os.File, data []byte) (int, error) {
		n, err := f.Write(data[:min(len(data), *room)])
		if *room -= n; err == nil && n < len(data) {
			err = syscall.ENOSPC
		}
		return n, err
	}
}

func TestActivationStartsAPrivateFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "audit")
	l, err := Open(dir, Gateway, "")
	must(t, err)
	must(t, l.AppendEvent(&Event{Type: PolicyActivation, Outcome: Success, ReasonCode: "policy.bundle_activated", Policy: NewPolicy("abc", 2, "b", "k")}))
	expect(t, audittest.ReadDir(t, dir)[0], map[string]string{
		"event_type": `"policy_activation"`, "outcome": `"success"`, "reason_code": `"policy.bundle_activated"`,
		"enforcement_point_id": `"apf-policy-gateway:pdp"`, "policy_revision": `2`,
	})
	info, err := os.Stat(filepath.Join(dir, "apf-policy-gateway-audit.jsonl"))
	must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
	must(t, l.Close())
	if err := appendID(l, "late"); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestOpenFailsWhereNothingCanBeWritten(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, middlewareFile), 0o700))
	if _, err := Open(dir, Middleware, ""); err == nil {
		t.Error("opened a directory")
	}
}

func TestTornLastLineIsMended(t *testing.T) {
	var e encoder
	e.authorization(testOrigin, &Authorization{CorrelationID: "old"})
	whole := string(e.buf)
	for content, kept := range map[string][]string{
		whole[:40]:                      nil,
		whole + whole[:len(whole)-2]:    {"old"},
		whole + "\x00\x00\x00":          {"old"},
		strings.TrimSuffix(whole, "\n"): {"old"},
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, middlewareFile), []byte(content), 0o600))
		must(t, appendID(open(t, dir), "new"))
		expectIDs(t, dir, append(kept, "new")...)
	}
}

func TestCallersOnOneCoreShareWrites(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	dir := t.TempDir()
	l, writes := open(t, dir), 0
	l.file.write = func(f *os.File, data []byte) (int, error) {
		writes++
		return f.Write(data)
	}
	accepted := appendTogether(l, 64, 10)
	if len(accepted) != 640 || writes > 640/4 {
		t.Errorf("%d records took %d writes", len(accepted), writes)
	}
	expectIDs(t, dir, accepted...)
}

func TestFullDiskLosesOnlyRefusedRecords(t *testing.T) {
	for _, room := range []int{0, 100, 10_000, 50_001} {
		dir := t.TempDir()
		l := open(t, dir)
		limitSpace(l, &room)
		accepted := appendTogether(l, 32, 5)
		if err := appendID(l, "refused"); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("on a full disk: %v", err)
		}
		room = 1 << 20
		must(t, appendID(l, "resumed"))
		expectIDs(t, dir, append(accepted, "resumed")...)
	}
}

func TestOutsideRotation(t *testing.T) {
	for name, rotate := range map[string]func(path string) error{
		"rename":           func(path string) error { return os.Rename(path, path+".1") },
		"remove":           os.Remove,
		"remove directory": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"truncate":         func(path string) error { return os.Truncate(path, 0) },
		"rename and create": func(path string) error {
			return errors.Join(os.Rename(path, path+".1"), os.WriteFile(path, nil, 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				l := open(t, dir)
				must(t, appendID(l, "before"))
				must(t, rotate(filepath.Join(dir, middlewareFile)))
				time.Sleep(time.Second)
				must(t, appendID(l, "after"))
				expectIDs(t, dir, "after")
			})
		})
	}
}

func TestRecordsAreRefusedUntilTheFileCanBeReopened(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		l, path := open(t, dir), filepath.Join(dir, middlewareFile)
		must(t, errors.Join(os.Remove(path), os.Mkdir(path, 0o700)))
		time.Sleep(time.Second)
		if appendID(l, "first") == nil || appendID(l, "second") == nil {
			t.Error("a record went to a removed file")
		}
		must(t, os.Remove(path))
		must(t, appendID(l, "resumed"))
		expectIDs(t, dir, "resumed")
	})
}

func TestCloseKeepsEveryAcceptedRecord(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir)
	started := make(chan struct{})
	signal := sync.OnceFunc(func() { close(started) })
	l.file.write = func(f *os.File, data []byte) (int, error) {
		signal()
		return f.Write(data)
	}
	closed := make(chan error)
	go func() {
		<-started
		closed <- l.Close()
	}()
	accepted := appendTogether(l, 16, 50)
	must(t, <-closed)
	expectIDs(t, dir, accepted...)
}

func BenchmarkAppend(b *testing.B) {
	for _, callers := range []int{1, 64} {
		b.Run(fmt.Sprint(callers, " callers"), func(b *testing.B) {
			l, r := open(b, b.TempDir()), typical()
			var next atomic.Int64
			var wg sync.WaitGroup
			b.ResetTimer()
			for range callers {
				wg.Go(func() {
					for next.Add(1) <= int64(b.N) {
						if err := l.Append(r); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			wg.Wait()
			b.StopTimer()
			var e encoder
			e.authorization(l.origin, r)
			if info, err := l.file.handle.Stat(); err != nil || info.Size() != int64(b.N*len(e.buf)) {
				b.Fatalf("the file does not hold %d records: %v", b.N, err)
			}
		})
	}
}
