package govern

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/govern/atomicfile"
)

var kills = flag.Int("kills", 8, "how many times to kill a server in the middle of a swap")

// Whenever the server dies, the next start serves the old revision or the new one,
// never one below any that has decided, and is not fooled by an older offer.
func TestKillDuringSwap(t *testing.T) {
	s := newSite(t)
	rng := rand.New(rand.NewPCG(1, 2))
	s.publish(s.revision(2))
	n := s.serve(s.flags()...)
	survived := map[string]int{}
	for revision := uint64(3); revision < uint64(3+2**kills); revision += 2 {
		// One whole swap tells how long the next will take.
		s.publish(s.revision(revision))
		start := time.Now()
		n.refresh()
		took := time.Since(start)
		n.serves(revision)

		s.publish(s.revision(revision + 1))
		must(t, n.Process.Signal(syscall.SIGHUP))
		time.Sleep(time.Duration(rng.Float64() * float64(took)))
		n.Stop(syscall.SIGKILL)
		announced := strings.Contains(n.Log(), fmt.Sprintf("revision=%d ", revision+1))
		if drafts, _ := filepath.Glob(filepath.Join(s.state, atomicfile.Pattern)); len(drafts) > 0 {
			survived["with drafts left"]++
		}

		s.publish(s.revision(revision - 1))
		n = s.serve(s.flags()...)
		if got, _ := stampOf(n.decide()); got == revision && !announced {
			survived["old"]++
		} else {
			n.serves(revision + 1)
			survived["new"]++
		}
		if got := n.refresh(); got.Code != "counter_regression" {
			t.Fatalf("the older revision got %+v", got)
		}
	}
	t.Log(survived)

	entries, err := os.ReadDir(s.state)
	must(t, err)
	var listing []string
	for _, entry := range entries {
		info, err := entry.Info()
		must(t, err)
		listing = append(listing, fmt.Sprintf("%s %o", entry.Name(), info.Mode()))
	}
	if got := fmt.Sprint(listing); got != "[format 600 high-water-mark 600 last-good.tar.gz 600 person.seed 600]" {
		t.Errorf("the state directory holds %s", got)
	}
}
