package audit

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/audit/audittest"
)

var rounds = flag.Int("rounds", 5, "how many times to kill a server under load")

// killUnderLoad returns the ids of the requests that were answered.
func killUnderLoad(t *testing.T, dir string, round int, delay time.Duration) []string {
	server, conn := serve(t, dir, "--audit-rotate-size", "64KiB", "--audit-sync-interval", "10ms")
	defer conn.Close()
	var callers sync.WaitGroup
	var count atomic.Int64
	answered := make([][]string, 32)
	for caller := range answered {
		callers.Go(func() {
			for {
				id := fmt.Sprint("rq", round, "-", count.Add(1))
				if _, err := send(t.Context(), conn, id, allowedCall); err != nil {
					return
				}
				answered[caller] = append(answered[caller], id)
			}
		})
	}
	e2e.Eventually(t, "enough load to rotate", func() bool { return count.Load() > 300 })
	time.Sleep(delay)
	server.Stop(syscall.SIGKILL)
	callers.Wait()
	return slices.Concat(answered...)
}

func expectEachOnce(t *testing.T, answered, recorded []string) {
	t.Helper()
	seen := map[string]bool{}
	for _, id := range recorded {
		if seen[id] {
			t.Fatalf("%s is recorded twice", id)
		}
		seen[id] = true
	}
	for _, id := range answered {
		if !seen[id] {
			t.Fatalf("%s was answered, and has no record", id)
		}
	}
}

func TestKillLosesNoAnsweredDecision(t *testing.T) {
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	unfinished := func() bool {
		plain, _ := filepath.Glob(filepath.Join(dir, "*Z.jsonl"))
		drafts, _ := filepath.Glob(filepath.Join(dir, "*.part"))
		return len(plain)+len(drafts) > 0
	}
	var answered []string
	interrupted := 0
	for round := range *rounds {
		answered = append(answered, killUnderLoad(t, dir, round, time.Duration(rng.Int64N(50e6)))...)
		if unfinished() {
			interrupted++
		}
		// The command must read the directory as the crash left it.
		expectEachOnce(t, answered, requestIDs(search(t, dir, "--json")))
	}

	server, _ := serve(t, dir)
	e2e.Eventually(t, "the leftovers to be compressed", func() bool { return !unfinished() })
	server.Stop(syscall.SIGTERM)
	var recorded []string
	for _, record := range audittest.ReadDir(t, dir) {
		recorded = append(recorded, record["correlation_id"].(string))
	}
	expectEachOnce(t, answered, recorded)
	compressed, _ := filepath.Glob(filepath.Join(dir, "*.zst"))
	if len(compressed) < *rounds {
		t.Errorf("only %d rotations", len(compressed))
	}
	t.Logf("%d answers in %d compressed files; %d of %d kills interrupted archiving", len(answered), len(compressed), interrupted, *rounds)
}
