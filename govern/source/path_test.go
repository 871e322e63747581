package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/compile/bundle/bundletest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFinding(t testing.TB, dir, name string) {
	path := filepath.Join(dir, name+".yaml")
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, fmt.Appendf(nil, "kind: PolicyFinding\nmetadata: {name: %s}\nspec: {type: t, severity: low}\n", name), 0o600))
}

// pollsUntilChanged returns 0 if ten polls see no change.
func pollsUntilChanged(t testing.TB, s Source) int {
	for polls := 1; polls <= 10; polls++ {
		changed, err := s.Poll(t.Context())
		must(t, err)
		if changed {
			return polls
		}
	}
	return 0
}

func TestUnsignedDirectoryIsReadOnlyOnceItIsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		writeSlowly := func(files int) {
			for i := range files {
				time.Sleep(SettleTime * 2 / 3)
				writeFinding(t, dir, fmt.Sprint("rules/", files, "-", i))
			}
		}
		writeFinding(t, dir, "first")
		source := NewPath(dir)
		go writeSlowly(4)
		if b, err := source.Read(t.Context(), bundle.Opener{}); err != nil || len(b.Findings) != 5 {
			t.Fatalf("read %v, %v", b, err)
		}

		go writeSlowly(2 * settleAttempts)
		if _, err := source.Read(t.Context(), bundle.Opener{}); err == nil || !strings.Contains(err.Error(), string(StillChanging)) {
			t.Errorf("got %v", err)
		}
		time.Sleep(time.Minute)
	})
}

func TestNewFileInAnEmptyFolderIsNoticed(t *testing.T) {
	dir := t.TempDir()
	writeFinding(t, dir, "first")
	must(t, os.Mkdir(filepath.Join(dir, "rules"), 0o700))
	source := NewPath(dir)
	_, err := source.Read(t.Context(), bundle.Opener{})
	must(t, err)
	if polls := pollsUntilChanged(t, source); polls != 0 {
		t.Error("a change where there is none")
	}
	writeFinding(t, dir, "rules/new")
	if polls := pollsUntilChanged(t, source); polls != 1 {
		t.Errorf("a new file took %d polls", polls)
	}
}

// largeBundle returns a source that has been read, and a way to sign its next revision.
func largeBundle(t testing.TB, files int) (source *Path, sign func(revision uint64) string) {
	dir, key := t.TempDir(), bundletest.NewEd25519(t, "k")
	for i := range files {
		writeFinding(t, dir, fmt.Sprint("f", i))
	}
	sign = func(revision uint64) string {
		return key.SignDir(t, dir, bundletest.Manifest{ID: "b", Revision: revision})
	}
	sign(1)
	trust, err := bundle.LoadTrustRoots(key.TrustDir)
	must(t, err)
	source = NewPath(dir)
	_, err = source.Read(t.Context(), bundle.Opener{Trust: trust})
	must(t, err)
	return source, sign
}

func TestManifestIsWatchedMoreCloselyThanMembers(t *testing.T) {
	source, sign := largeBundle(t, 2*filesPerPoll)
	must(t, os.Truncate(filepath.Join(source.dir, "f7.yaml"), 1))
	if polls := pollsUntilChanged(t, source); polls != 3 {
		t.Errorf("an edited member took %d polls", polls)
	}
	// The same size, inode and time of modification, as a reproducible build leaves them.
	before, err := os.Stat(filepath.Join(source.dir, bundle.ManifestName))
	must(t, err)
	must(t, os.Chtimes(sign(2), before.ModTime(), before.ModTime()))
	if polls := pollsUntilChanged(t, source); polls != 1 {
		t.Errorf("a new revision took %d polls", polls)
	}
}

func BenchmarkIdlePoll(b *testing.B) {
	source, _ := largeBundle(b, 5000)
	for b.Loop() {
		if changed, err := source.Poll(b.Context()); changed || err != nil {
			b.Fatal(changed, err)
		}
	}
}
