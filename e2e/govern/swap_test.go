package govern

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/audit/audittest"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
)

func TestHundredSwapsUnderLoad(t *testing.T) {
	const swaps, clients = 100, 4
	s := newSite(t)
	s.publish(s.revision(1))
	n := s.serve(s.flags()...)

	var answers sync.Map // from request id to stamp
	var latest atomic.Uint64
	var done atomic.Bool
	var load sync.WaitGroup
	defer load.Wait()
	defer done.Store(true)
	for client := range clients {
		middleware := pb.NewSupervisorMiddlewareClient(n.Dial(t, "middleware"))
		load.Go(func() {
			for i, previous := 0, uint64(0); !done.Load(); i++ {
				id := fmt.Sprint("r", client, "-", i)
				evaluation, _ := new(cases.Request).Evaluation("box", id)
				result, callErr := middleware.EvaluateHttpRequest(t.Context(), evaluation)
				stamp, err := stampOf(result)
				if err != nil || stamp < previous {
					t.Errorf("revision %d after %d: %v, %v", stamp, previous, err, callErr)
					return
				}
				previous = stamp
				answers.Store(id, float64(stamp))
				latest.Store(stamp)
				time.Sleep(time.Millisecond) // every record is checked afterwards, which is slow
			}
		})
	}
	for revision := uint64(2); revision <= swaps+1 && !t.Failed(); revision++ {
		s.publish(s.revision(revision))
		if got := n.refresh(); got.HTTP != http.StatusOK || got.Version != revision {
			t.Fatalf("refresh to %d: %+v", revision, got)
		}
		e2e.Eventually(t, "the load to meet the revision", func() bool { return latest.Load() == revision || t.Failed() })
	}
	done.Store(true)
	load.Wait()

	records := audittest.ReadDir(t, n.AuditDir)
	decisions := withCode(records, "middleware.allowed")
	for _, record := range decisions {
		if stamp, _ := answers.LoadAndDelete(record.Get("correlation_id")); stamp != record.Get("policy_revision") {
			t.Fatalf("answered by revision %v, but recorded as %v", stamp, record)
		}
	}
	for id := range answers.Range {
		t.Fatalf("no record of %v", id)
	}
	if got := len(withCode(records, "policy.bundle_hot_swapped")); got != swaps {
		t.Errorf("%d swaps on record", got)
	}
	n.reports("sluice_bundle_swaps_total 100", "sluice_bundle_revision 101")
	t.Logf("%d decisions", len(decisions))
}

func TestWatchedPathFollowsTheSignCommand(t *testing.T) {
	s := newSite(t)
	sign := func(revision uint64) {
		s.write(s.bundle, policy(revision))
		sluice(t, "sign", s.bundle, "--key", filepath.Join(s.trust, "release.seed"), "--id", "acme", "--revision", fmt.Sprint(revision))
	}
	sign(1)
	n := s.serve("--bundle-path", filepath.Join(s.bundle, "bundle.yaml"), "--trust-root-dir", s.trust)
	sign(2)
	signedAt := time.Now()
	n.awaits(2)
	t.Logf("in force after %v", time.Since(signedAt))

	// Without a state directory, the mark lasts as long as the process.
	sign(1)
	e2e.Eventually(t, "the refusal", func() bool { return strings.Contains(n.Log(), "code=counter_regression") })
	n.serves(2)
	if !strings.Contains(n.Log(), "a restart forgets") || n.refresh().HTTP != http.StatusUnauthorized {
		t.Errorf("no warning, or a token was accepted:\n%s", n.Log())
	}
}

func TestHalfWrittenUpdateWaitsForItsOtherHalf(t *testing.T) {
	s := newSite(t)
	s.write(s.bundle, s.revision(1))
	n := s.serve(s.flags()...)
	next := s.revision(2)
	s.write(s.bundle, map[string][]byte{"bundle.yaml": next["bundle.yaml"], "a.yaml": next["a.yaml"], "b.yaml": next["b.yaml"][:40]})
	e2e.Eventually(t, "the refusal", func() bool { return strings.Contains(n.Log(), "code=manifest_hash_mismatch") })
	n.serves(1)
	n.reports("sluice_bundle_source_failing 1")
	s.write(s.bundle, next)
	n.awaits(2)
}

func TestUnsignedDirectoryIsWatched(t *testing.T) {
	s := newSite(t)
	s.publish(policy(5))
	n := s.serve("--bundle-path", s.bundle, "--unsigned")
	s.publish(policy(4))
	n.awaits(4)
	s.write(s.bundle, map[string][]byte{"c.yaml": []byte("kind: PolicyRul")})
	e2e.Eventually(t, "the refusal", func() bool { return strings.Contains(n.Log(), "code=compile_failed") })
	n.serves(4)
	must(t, os.Remove(filepath.Join(s.bundle, "c.yaml")))
	s.publish(policy(3))
	must(t, n.Process.Signal(syscall.SIGHUP))
	n.awaits(3)
	e2e.Eventually(t, "the refresh", func() bool { return strings.Contains(n.Log(), "msg=refreshed") })
}
