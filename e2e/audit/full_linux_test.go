package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/internal/audit/audittest"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
)

// A limit on the size of files makes writes come up short and then fail, as a full disk does.
func TestAFullDiskDeniesUntilThereIsRoom(t *testing.T) {
	dir := t.TempDir()
	server, conn := serve(t, dir)
	var original unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &original))
	must(t, unix.Prlimit(server.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 10_000, Max: original.Max}, nil))

	var allowed []string
	for i := range 50 {
		id := fmt.Sprint("rq", 100+i)
		if result := mustSend(t, conn, id, allowedCall); result.Decision == pb.Decision_DECISION_ALLOW {
			allowed = append(allowed, id)
		} else if result.ReasonCode != "audit_unavailable" {
			t.Fatal(result)
		}
	}
	if len(allowed) == 0 || len(allowed) > 20 {
		t.Fatalf("%d requests were allowed", len(allowed))
	}

	must(t, unix.Prlimit(server.Process.Pid, unix.RLIMIT_FSIZE, &original, nil))
	if result := mustSend(t, conn, "rq-resumed", allowedCall); result.Decision != pb.Decision_DECISION_ALLOW {
		t.Fatal(result)
	}
	audittest.ReadDir(t, dir)
	if got := requestIDs(search(t, dir, "--json")); !slices.Equal(got, append(allowed, "rq-resumed")) {
		t.Errorf("recorded %v, allowed %v", got, allowed)
	}
	if _, metrics := server.Get(t, "/metrics"); !strings.Contains(metrics, `code="audit_unavailable"`) {
		t.Error("the denials were not counted")
	}
}
