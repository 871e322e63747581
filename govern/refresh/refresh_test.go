package refresh

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/govern/provenance"
	"github.com/sluice/sluice/govern/refresh/gatewaytest"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/audit/audittest"
	pb "github.com/sluice/sluice/internal/wire/openshellv1"
	"github.com/sluice/sluice/internal/wire/sandboxv1"
)

const ready = pb.SandboxPhase_SANDBOX_PHASE_READY

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func at(revision int) map[string]string {
	return map[string]string{provenance.AnnotationPolicyVersion: strconv.Itoa(revision), provenance.AnnotationToken: "stored"}
}

// injecting is an interceptor at a revision. It would lower a sandbox's if asked to.
func injecting(revision int) func(context.Context, *pb.UpdateConfigRequest) error {
	return func(_ context.Context, r *pb.UpdateConfigRequest) error {
		if r.Policy != nil || !maps.Equal(r.Annotations, map[string]string{provenance.AnnotationToken: "stored"}) {
			return status.Error(codes.PermissionDenied, "not a bare update with the stored token")
		}
		r.Policy, r.Annotations = &sandboxv1.SandboxPolicy{Version: 1}, at(revision)
		return nil
	}
}

// addSandboxes gives each of four workspaces the same names.
func addSandboxes(g *gatewaytest.Gateway, n, revision int) {
	for i := range n {
		g.Add([]string{"default", "lab", "payments", "web"}[i%4], fmt.Sprint("box-", i/4), ready, at(revision))
	}
}

// node is a running refresher.
type node struct {
	target   atomic.Pointer[Target]
	ended    chan struct{}
	auditDir string
	registry *prometheus.Registry
	stop     func()
}

func start(t *testing.T, addr string, period time.Duration, target Target) *node {
	t.Helper()
	n := &node{auditDir: t.TempDir(), registry: prometheus.NewRegistry(), ended: make(chan struct{})}
	n.swap(target)
	gateway, err := Dial(Access{URL: "http://" + addr})
	must(t, err)
	log, err := audit.Open(n.auditDir, audit.Service, "test")
	must(t, err)
	refresher := New(Config{Gateway: gateway, Period: period, Log: log, Metrics: n.registry, Target: func() Target { return *n.target.Load() }})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { refresher.Run(ctx) })
	n.stop = func() { cancel(); running.Wait() }
	t.Cleanup(func() { n.stop(); gateway.Close(); log.Close() })
	return n
}

func (n *node) swap(target Target) {
	previous := n.ended
	n.ended = make(chan struct{})
	target.Superseded = n.ended
	n.target.Store(&target)
	close(previous)
}

// gauge sums the series of a gauge.
func (n *node) gauge(t *testing.T, name string) (sum float64) {
	families, err := n.registry.Gather()
	must(t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == name {
				sum += metric.GetGauge().GetValue()
			}
		}
	}
	return sum
}

// awaitPasses waits until that many more passes have ended.
func (n *node) awaitPasses(t *testing.T, passes int) {
	t.Helper()
	const name = "sluice_refresh_last_pass_timestamp_seconds"
	for range passes {
		last := n.gauge(t, name)
		eventually(t, "a pass", func() bool { return n.gauge(t, name) != last })
	}
}

func (n *node) records(t *testing.T, code string) []audittest.Record {
	return slices.DeleteFunc(audittest.ReadDir(t, n.auditDir), func(r audittest.Record) bool { return r["reason_code"] != code })
}

func awaitRevisions(t *testing.T, g *gatewaytest.Gateway, want map[int]int) {
	t.Helper()
	eventually(t, fmt.Sprint("the revisions ", want), func() bool { return maps.Equal(g.Tally().Revisions, want) })
}

func TestTwoRefreshersBringAThousandSandboxesUp(t *testing.T) {
	g := &gatewaytest.Gateway{Intercept: injecting(2), ConflictEvery: 11}
	addSandboxes(g, 1000, 1)
	addr := g.Serve(t)
	start(t, addr, time.Hour, Target{Revision: 2})
	start(t, addr, time.Hour, Target{Revision: 2})
	awaitRevisions(t, g, map[int]int{2: 1000})
	if tally := g.Tally(); tally.Applied != 1000 || tally.Aborted < 90 {
		t.Errorf("want each updated once, and conflicts on the way: %+v", tally)
	}
}

// Each refresher's updates pass through an interceptor at its own revision, the worst case for order.
func TestRefreshersAtDifferentRevisionsLowerNone(t *testing.T) {
	type revisionKey struct{}
	g := &gatewaytest.Gateway{ConflictEvery: 11, Intercept: func(ctx context.Context, r *pb.UpdateConfigRequest) error {
		return injecting(ctx.Value(revisionKey{}).(int))(ctx, r)
	}}
	addSandboxes(g, 1000, 1)
	var nodes []*node
	for _, revision := range []int{2, 3} {
		addr := g.Serve(t, grpc.UnaryInterceptor(func(ctx context.Context, r any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			return next(context.WithValue(ctx, revisionKey{}, revision), r)
		}))
		nodes = append(nodes, start(t, addr, 20*time.Millisecond, Target{Revision: uint64(revision)}))
	}
	awaitRevisions(t, g, map[int]int{3: 1000})
	nodes[0].awaitPasses(t, 2)
	if tally := g.Tally(); tally.Lowered != 0 || tally.Revisions[3] != 1000 {
		t.Errorf("%+v", tally)
	}
}

func TestWhichSandboxesAreUpdated(t *testing.T) {
	g := &gatewaytest.Gateway{Intercept: injecting(5)}
	g.Add("lab", "stopped", pb.SandboxPhase_SANDBOX_PHASE_STOPPED, at(1))
	g.Add("lab", "deleting", pb.SandboxPhase_SANDBOX_PHASE_DELETING, at(2))
	g.Add("lab", "current", ready, at(5))
	g.Add("lab", "ahead", ready, at(10))
	g.Add("lab", "garbled", ready, map[string]string{provenance.AnnotationToken: "stored", provenance.AnnotationPolicyVersion: strings.Repeat("9", 30) + "x"})
	n := start(t, g.Serve(t), 5*time.Millisecond, Target{Revision: 5})
	n.awaitPasses(t, 2)
	g.Add("web", "late", ready, at(4))
	awaitRevisions(t, g, map[int]int{2: 1, 5: 4, 10: 1})
	if n.awaitPasses(t, 2); g.Tally().Asked != 3 {
		t.Errorf("%+v", g.Tally())
	}
}

func TestASwapNeedsNoPeriod(t *testing.T) {
	g := &gatewaytest.Gateway{Intercept: injecting(2)}
	addSandboxes(g, 8, 1)
	n := start(t, g.Serve(t), time.Hour, Target{Revision: 1})
	eventually(t, "the first pass", func() bool { return g.Tally().Lists == 1 })
	n.swap(Target{Revision: 2, Audit: audit.NewPolicy("abc", 2, "b", "k")})
	eventually(t, "the record", func() bool { return len(n.records(t, "policy.refresh_applied")) == 1 })
	if r := n.records(t, "policy.refresh_applied")[0]; r.Get("extensions.x_sluice.sandboxes") != "8" || r["policy_revision"] != 2.0 {
		t.Error(r)
	}
}

func TestAnUnsignedBundleUpdatesEachSandboxOnce(t *testing.T) {
	g := &gatewaytest.Gateway{Intercept: injecting(0)}
	addSandboxes(g, 40, 0)
	g.Add("lab", "signed", ready, at(3))
	n := start(t, g.Serve(t), 5*time.Millisecond, Target{})
	for _, want := range []int{40, 80} {
		if n.awaitPasses(t, 3); g.Tally().Asked != want {
			t.Fatalf("want %d updates: %+v", want, g.Tally())
		}
		n.swap(Target{})
	}
}

func TestFailuresAreReportedOnce(t *testing.T) {
	var logged bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	var relented atomic.Bool
	g := &gatewaytest.Gateway{Intercept: func(ctx context.Context, r *pb.UpdateConfigRequest) error {
		if r.WorkspaceScope.GetWorkspace() == "lab" && !relented.Load() {
			return status.Error(codes.InvalidArgument, "process cannot change")
		}
		return injecting(2)(ctx, r)
	}}
	addSandboxes(g, 100, 1)
	n := start(t, g.Serve(t), 5*time.Millisecond, Target{Revision: 2})
	n.awaitPasses(t, 3)
	records := n.records(t, "policy.refresh_failed.sandbox")
	if stale := n.gauge(t, "sluice_refresh_stale"); stale != 25 || len(records) != 25 {
		t.Fatalf("%v stale sandboxes and %d records", stale, len(records))
	}
	if r := records[0]; r.Get("extensions.x_sluice.workspace") != "lab" || r.Get("error.message") != "InvalidArgument: process cannot change" {
		t.Error(r)
	}
	relented.Store(true)
	eventually(t, "no stale sandbox", func() bool { return n.gauge(t, "sluice_refresh_stale") == 0 })
	if n.stop(); strings.Count(logged.String(), "level=WARN") != maxLogged+1 {
		t.Error(logged.String())
	}
}

func TestALaggingInterceptorIsAFailure(t *testing.T) {
	g := &gatewaytest.Gateway{Intercept: injecting(1)}
	addSandboxes(g, 1, 1)
	n := start(t, g.Serve(t), time.Hour, Target{Revision: 2})
	eventually(t, "a stale sandbox", func() bool { return n.gauge(t, "sluice_refresh_stale") == 1 })
}

func TestAnOutageIsOutlasted(t *testing.T) {
	g := &gatewaytest.Gateway{Intercept: injecting(2)}
	addSandboxes(g, 50, 1)
	var calls atomic.Int32
	addr := g.Serve(t, grpc.UnaryInterceptor(func(ctx context.Context, r any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		switch call := calls.Add(1); {
		case call == 1: // ends the pass
			return nil, status.Error(codes.Internal, "no database")
		case call%10 == 2:
			return nil, status.Error(codes.Unavailable, "restarting")
		}
		return next(ctx, r)
	}))
	n := start(t, addr, time.Hour, Target{Revision: 2})
	awaitRevisions(t, g, map[int]int{2: 50})
	if len(n.records(t, "policy.refresh_failed.gateway")) != 1 || len(n.records(t, "policy.refresh_failed.sandbox")) != 0 {
		t.Error(audittest.ReadDir(t, n.auditDir))
	}
}

func TestProfilesAreReconciled(t *testing.T) {
	g := new(gatewaytest.Gateway)
	g.SetProfile(&pb.ProviderProfile{Id: "built-in", Description: "old"})
	g.SetProfile(&pb.ProviderProfile{Id: "outdated", Description: "old", ResourceVersion: 4})
	g.SetProfile(&pb.ProviderProfile{Id: "ahead", Description: "old", ResourceVersion: 4, Annotations: at(3)})
	g.SetProfile(&pb.ProviderProfile{Id: "same", Description: "new", ResourceVersion: 4})
	want := map[string]string{"built-in": "old", "outdated": "new", "ahead": "old", "same": "new", "missing": "new", "invalid": ""}
	target := Target{Revision: 2}
	for id := range want {
		target.Profiles = append(target.Profiles, &pb.ProviderProfile{Id: id, Description: "new"})
	}
	addr := g.Serve(t)
	for _, n := range []*node{start(t, addr, 5*time.Millisecond, target), start(t, addr, 5*time.Millisecond, target)} {
		n.awaitPasses(t, 2)
		if failed := n.records(t, "policy.refresh_failed.provider_profile"); len(failed) != 1 || failed[0].Get("resource.id") != "invalid" {
			t.Error(failed)
		}
	}
	for id, description := range want {
		if got := g.Profile(id); got.GetDescription() != description {
			t.Errorf("%s is %v", id, got)
		}
	}
	if revision, _ := revisionOf(g.Profile("missing").GetAnnotations()); revision != 2 || g.Tally().ProfileWrites != 2 {
		t.Errorf("imported at revision %d; %+v", revision, g.Tally())
	}
}
