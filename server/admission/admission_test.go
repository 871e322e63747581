package admission

import (
	"crypto/ed25519"
	"strconv"
	"testing"
	"testing/fstest"
	"time"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern"
	"github.com/sluice/sluice/govern/provenance"
	"github.com/sluice/sluice/internal/audit"
	pb "github.com/sluice/sluice/internal/wire/interceptorv1"
)

// newService also returns how often the revision has been asked for.
func newService(t *testing.T) (*service, *int) {
	files := fstest.MapFS{"p.yaml": {Data: []byte("{kind: SandboxPolicy, metadata: {name: default}, spec: {}}")}}
	revision, err := govern.Compile(bundle.ReadDir(files, "b"))
	if err != nil {
		t.Fatal(err)
	}
	log, err := audit.Open(t.TempDir(), audit.Interceptor, "test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { log.Close() })
	reads := new(int)
	return &service{
		Current:      func() *govern.Revision { *reads++; return revision },
		HasExpired:   func(*compile.Snapshot, time.Time) bool { return false },
		Log:          log,
		Key:          provenance.Key{ID: "k", Private: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))},
		DocumentName: "default",
	}, reads
}

// evaluateAll sends each binding an empty operation.
func evaluateAll(t *testing.T, s *service, check func(binding, *pb.InterceptorResult)) {
	for _, b := range bindings {
		request := &pb.InterceptorEvaluation{Service: gatewayService, Method: b.method, Phase: &pb.InterceptorEvaluation_Validate{}}
		switch b.phase {
		case modify:
			request.Phase = &pb.InterceptorEvaluation_ModifyOperation{}
		case postCommit:
			request.Phase = &pb.InterceptorEvaluation_PostCommit{}
		}
		result, err := s.Evaluate(t.Context(), request)
		if err != nil {
			t.Fatalf("%s: %v", b.id, err)
		}
		check(b, result)
	}
}

func TestEachCallSeesOneRevision(t *testing.T) {
	s, reads := newService(t)
	evaluateAll(t, s, func(b binding, result *pb.InterceptorResult) {
		if *reads != 1 || (len(result.Patches) > 0) != (b.phase == modify) {
			t.Errorf("%s: %d reads, %v", b.id, *reads, result)
		}
		*reads = 0
	})
}

func TestFailsClosed(t *testing.T) {
	for want, spoil := range map[verdict]func(*service){
		auditUnavailable: func(s *service) { s.Log.Close() },
		bundleExpired:    func(s *service) { s.HasExpired = func(*compile.Snapshot, time.Time) bool { return true } },
	} {
		s, _ := newService(t)
		spoil(s)
		evaluateAll(t, s, func(b binding, result *pb.InterceptorResult) {
			if result.Allowed != (b.phase == postCommit) || len(result.Patches) > 0 || !result.Allowed && result.Reason != want.reason {
				t.Errorf("%s with %s: %v", b.id, want.code, result)
			}
		})
	}
}

func TestBirthsAreBounded(t *testing.T) {
	var b births
	box := func(i int) provenance.Sandbox { return provenance.Sandbox{Name: strconv.Itoa(i)} }
	const count = 2*birthsKept + 1
	for i := range count {
		b.add(box(i), 2)
	}
	earlier := &provenance.Origin{UnixMicro: 1}
	if b.isPast(box(0), earlier) || !b.isPast(box(count-birthsKept), earlier) || b.isPast(box(count-1), &provenance.Origin{UnixMicro: 3}) {
		t.Error("want the oldest forgotten, the latest kept, and a newer sandbox believed")
	}
}
