package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/audit/audittest"
	"github.com/sluice/sluice/internal/audit/segment"
)

// withDir runs use on the middleware's log, lets the archiver finish, and closes the directory.
func withDir(t *testing.T, path string, care Care, use func(*Log)) {
	t.Helper()
	d, err := OpenDir(path, "test", care)
	must(t, err)
	l, err := d.Log(Middleware)
	must(t, err)
	use(l)
	time.Sleep(time.Second)
	must(t, d.Close())
}

func appendSeries(t *testing.T, l *Log, from, to int) (ids []string) {
	for i := from; i < to; i++ {
		ids = append(ids, fmt.Sprintf("r%04d", i))
		must(t, appendID(l, ids[len(ids)-1]))
	}
	return ids
}

func glob(t *testing.T, dir, pattern string) []string {
	names, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	return names
}

func TestRotationKeepsEveryRecordInOrder(t *testing.T) {
	dir := t.TempDir()
	var want, got []string
	// Each bubble's clock starts at the same time, so for the second run it has gone back.
	for run := range 2 {
		synctest.Test(t, func(t *testing.T) {
			withDir(t, dir, Care{RotateSize: 8 << 10}, func(l *Log) { want = append(want, appendSeries(t, l, run*100, run*100+100)...) })
		})
	}
	for _, record := range audittest.ReadDir(t, dir) {
		got = append(got, record["correlation_id"].(string))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if compressed, all := glob(t, dir, "*.jsonl.zst"), glob(t, dir, "*"); len(compressed) < 10 || len(all) != len(compressed)+2 {
		t.Errorf("want compressed files, the active one and the lock: %v", all)
	}
}

func TestACrashAtAnyStepIsFinished(t *testing.T) {
	for name, leave := range map[string]func(rotated segment.File) error{
		"renamed": func(segment.File) error { return nil },
		"half compressed": func(f segment.File) error {
			return os.WriteFile(filepath.Join(filepath.Dir(f.Path), draftName), []byte("half"), 0o600)
		},
		"not yet removed": func(f segment.File) error {
			plain, _ := os.ReadFile(f.Path)
			if err := replaceByCompressed(t.Context(), f, f.Path+".draft", 0); err != nil {
				return err
			}
			return os.WriteFile(f.Path, plain, 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				ids, active := appendSeries(t, open(t, dir), 0, 5), filepath.Join(dir, middlewareFile)
				rotated := segment.File{Path: segment.RotatedPath(active, time.Now())}
				must(t, os.Rename(active, rotated.Path))
				must(t, leave(rotated))
				expectIDs(t, dir, ids...)
				withDir(t, dir, Care{}, func(*Log) {})
				expectIDs(t, dir, ids...)
				if got := glob(t, dir, "*"); !slices.Equal(got, []string{rotated.CompressedPath(), active, filepath.Join(dir, lockName)}) {
					t.Error(got)
				}
			})
		})
	}
}

func TestRetention(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct {
		care Care
		kept int
	}{{Care{}, 5}, {Care{RetainAge: 2*day + time.Hour}, 2}, {Care{RetainSize: 3999}, 3}, {Care{RetainAge: 10 * day, RetainSize: 1}, 0}} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			var files []string
			for age := 5 * day; age > 0; age -= day {
				files = append(files, segment.RotatedPath(filepath.Join(dir, middlewareFile), time.Now().Add(-age))+".zst")
			}
			foreign := filepath.Join(dir, "notes.19990101T000000.000000Z.jsonl.zst")
			for _, path := range append(files, foreign) {
				must(t, os.WriteFile(path, make([]byte, 1000), 0o600))
			}
			withDir(t, dir, c.care, func(l *Log) { appendSeries(t, l, 0, 1) })
			want := slices.Concat(files[5-c.kept:], []string{filepath.Join(dir, middlewareFile), foreign})
			if got := glob(t, dir, "*.jsonl*"); !slices.Equal(got, want) {
				t.Errorf("%+v left %v", c.care, got)
			}
		})
	}
}

func TestRecordsAreSyncedEachInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		withDir(t, t.TempDir(), Care{RotateSize: 1, SyncInterval: 3 * time.Second}, func(l *Log) {
			due := func() unsynced {
				l.writing.Lock()
				defer l.writing.Unlock()
				return l.file.unsynced
			}
			appendSeries(t, l, 0, 2)
			time.Sleep(2 * time.Second)
			before := due()
			time.Sleep(2 * time.Second)
			if after := due(); !before.lines || len(before.retired) != 1 || after.lines || after.entry || before.retired[0].Sync() == nil {
				t.Errorf("unsynced before the interval %+v, and after it %+v", before, after)
			}
		})
	})
}

func TestALinkIsNotRotated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		must(t, os.Symlink(filepath.Join(t.TempDir(), "elsewhere"), filepath.Join(dir, middlewareFile)))
		withDir(t, dir, Care{RotateSize: 1}, func(l *Log) { expectIDs(t, dir, appendSeries(t, l, 0, 3)...) })
		if got := glob(t, dir, "*.jsonl*"); len(got) != 1 {
			t.Error(got)
		}
	})
}

func TestADirectoryHasOneWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		withDir(t, dir, Care{}, func(*Log) {
			if _, err := OpenDir(dir, "", Care{}); err == nil || !strings.Contains(err.Error(), "another server") {
				t.Errorf("a second writer got %v", err)
			}
		})
		withDir(t, dir, Care{}, func(*Log) {})
	})
}
