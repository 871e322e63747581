package govern

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/compile/bundle/bundletest"
	"github.com/sluice/sluice/govern/source"
	"github.com/sluice/sluice/govern/state"
	"github.com/sluice/sluice/internal/audit"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// memoryLog counts records by their reason code.
type memoryLog struct {
	sync.Mutex
	broken bool
	counts map[string]int
}

func (l *memoryLog) AppendEvent(event *audit.Event) error {
	l.Lock()
	defer l.Unlock()
	if l.broken {
		return errors.New("disk full")
	}
	l.counts[strings.TrimPrefix(event.ReasonCode, "policy.")]++
	return nil
}

func (l *memoryLog) setBroken(broken bool) {
	l.Lock()
	defer l.Unlock()
	l.broken = broken
}

// rig is a running Keeper on a watched directory. It belongs in a synctest bubble.
type rig struct {
	*testing.T
	keeper           *Keeper
	key              bundletest.Key
	dir, stateDir    string
	gateway, service *memoryLog
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, key: bundletest.NewEd25519(t, "k"), dir: t.TempDir(), stateDir: t.TempDir()}
	r.sign(bundletest.Manifest{Revision: 1})
	r.start(source.NewPath(r.dir))
	return r
}

func (r *rig) start(from source.Source) {
	dir, err := state.Open(r.stateDir)
	must(r.T, err)
	r.gateway, r.service = &memoryLog{counts: map[string]int{}}, &memoryLog{counts: map[string]int{}}
	r.keeper = New(Config{Source: from, PollInterval: source.WatchInterval, TrustRootDir: r.key.TrustDir, State: dir})
	must(r.T, r.keeper.Start(r.Context(), Logs{Gateway: r.gateway, Service: r.service}))
	go r.keeper.Run(r.Context())
}

func (r *rig) sign(m bundletest.Manifest) {
	m.ID = "b"
	r.key.SignDir(r, r.dir, m)
}

// after lets time pass, and checks the revision and the service's records.
func (r *rig) after(d time.Duration, revision uint64, records map[string]int) {
	r.Helper()
	time.Sleep(d)
	synctest.Wait()
	if got := r.keeper.Current().Revision; got != revision {
		r.Errorf("revision %d is in force, want %d", got, revision)
	}
	r.service.Lock()
	defer r.service.Unlock()
	for code, want := range records {
		if got := r.service.counts[code]; got != want {
			r.Errorf("%d records of %s, want %d", got, code, want)
		}
	}
}

func TestNewRevisionIsInForceWithinTwoSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		changed := r.keeper.Changed()
		r.sign(bundletest.Manifest{Revision: 2})
		r.after(2*time.Second, 2, map[string]int{"bundle_verified": 2, "bundle_loaded": 2})
		<-changed
		r.after(10*time.Second, 2, map[string]int{"bundle_loaded": 2})
	})
}

func TestEarlyBundleIsRecordedOnceAndRetriedUntilItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.sign(bundletest.Manifest{Revision: 2, NotBefore: time.Now().Add(time.Minute)})
		r.after(59*time.Second, 1, map[string]int{"bundle_rejected.bundle_not_yet_valid": 1})
		r.after(3*time.Second, 2, nil)
	})
}

func TestNoSwapWithoutItsRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.gateway.setBroken(true)
		r.sign(bundletest.Manifest{Revision: 3})
		r.after(5*time.Second, 1, map[string]int{"bundle_rejected.audit_unavailable": 1, "bundle_verified": 2})
		// Revision 3 was not spent.
		r.sign(bundletest.Manifest{Revision: 2})
		r.gateway.setBroken(false)
		r.after(2*time.Second, 2, nil)
	})
}

func TestNoSwapWithoutTheStateDirectory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		must(t, os.RemoveAll(r.stateDir))
		r.sign(bundletest.Manifest{Revision: 2})
		r.after(5*time.Second, 1, map[string]int{"bundle_rejected.counter_persist_failed": 1})
		must(t, os.Mkdir(r.stateDir, 0o700))
		r.after(2*time.Second, 2, nil)

		// The mark is remembered even if its file goes.
		must(t, os.Remove(filepath.Join(r.stateDir, "high-water-mark")))
		r.sign(bundletest.Manifest{Revision: 1})
		r.after(2*time.Second, 2, map[string]int{"bundle_rejected.counter_regression": 1})
	})
}

func TestSilenceIsMeasuredFromTheLastAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.after(time.Second, 1, nil)
		must(t, os.RemoveAll(r.dir))
		r.after(time.Minute, 1, map[string]int{"bundle_rejected.source_unavailable": 1})
		if got := r.keeper.Status(); got != (Status{Silence: time.Minute, Behind: true}) {
			t.Errorf("got %+v", got)
		}
	})
}

// stalling answers its first poll, and no other.
type stalling struct {
	source.Source
	polled bool
}

func (s *stalling) Poll(ctx context.Context) (bool, error) {
	if s.polled {
		<-ctx.Done()
	}
	s.polled = true
	return true, ctx.Err()
}

func TestNothingHoldsUpAWithdrawal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, key: bundletest.NewEd25519(t, "k"), dir: t.TempDir(), stateDir: t.TempDir()}
		r.sign(bundletest.Manifest{Revision: 1})
		r.start(&stalling{Source: source.NewPath(r.dir)})
		r.gateway.setBroken(true)
		r.service.setBroken(true)
		must(t, os.Remove(filepath.Join(r.key.TrustDir, "k.pub")))
		r.after(time.Second, 1, nil)
		if got := r.keeper.Current(); !got.Withdrawn || time.Since(got.ExpiresAt) < 24*time.Hour {
			t.Errorf("withdrawn: %v, expires at %v", got.Withdrawn, got.ExpiresAt)
		}
	})
}

func TestMistakesOfEveryStageComeTogether(t *testing.T) {
	_, err := Compile(bundle.ReadDir(fstest.MapFS{
		"read.yaml":    {Data: []byte("kind: Unknown")},
		"compile.yaml": {Data: []byte("kind: PolicyRule\nmetadata: {name: r}\nspec: {language: cedar, definition: permi}")},
		"project.yaml": {Data: []byte("kind: SandboxPolicy\nmetadata: {name: default}\nspec: {unknown: 1}")},
	}, "b"))
	for _, file := range []string{"read", "compile", "project"} {
		if !strings.Contains(fmt.Sprint(err), "b/"+file+".yaml:") {
			t.Errorf("nothing about %s in:\n%v", file, err)
		}
	}
}
