package state

import (
	"crypto/ed25519"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRacingOpenersGetOneKey(t *testing.T) {
	path := t.TempDir() + "/state"
	keys := make([]ed25519.PrivateKey, 8)
	var racers sync.WaitGroup
	for i := range keys {
		racers.Go(func() {
			dir, err := Open(path)
			if err == nil {
				keys[i], err = dir.SigningKey("k")
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	for _, key := range keys {
		if key == nil || !key.Equal(keys[0]) {
			t.Fatal("the keys differ")
		}
	}
}

func TestOpenChecksModeAndFormat(t *testing.T) {
	path := t.TempDir()
	must(t, os.Chmod(path, 0o777))
	dir, err := Open(path)
	must(t, err)
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o700 {
		t.Errorf("mode %v", info.Mode())
	}
	refused := func(want string) {
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	must(t, os.WriteFile(dir.file(formatFile), []byte("sluice-state 2\n"), fileMode))
	refused(`its format is "sluice-state 2"`)
	must(t, os.Chmod(path, 0o777))
	refused("anyone may write")
}

func TestNothingIsStoredWithoutApproval(t *testing.T) {
	dir, err := Open(t.TempDir())
	must(t, err)
	must(t, dir.Accept([]byte("one"), Mark{1, "a"}, func(Mark) error { return nil }))
	refusal := errors.New("no")
	if err := dir.Accept([]byte("two"), Mark{2, "b"}, func(Mark) error { return refusal }); !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
	if packed, _, _ := dir.LastGood(); string(packed) != "one" {
		t.Errorf("the last good bundle is %q", packed)
	}
	// Nor does a bundle without a mark remove the one that there is.
	must(t, dir.Accept([]byte("unsigned"), Mark{}, func(Mark) error { return nil }))
	if mark, err := dir.mark(); err != nil || mark != (Mark{1, "a"}) {
		t.Errorf("the mark is %v, %v", mark, err)
	}
}
