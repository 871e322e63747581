package desk

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/approval"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/audit/audittest"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/metrics"
	"github.com/sluice/sluice/server/pool"
)

const (
	permit = ` permit (principal, action, resource == Tool::"disk/remove");`
	ask    = `@id("ask") @approval` + permit
)

var admin = approval.Person{User: "ann", Role: "admin"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site is a desk whose entrance can hold calls.
type site struct {
	*testing.T
	desk     *Desk
	store    *approval.Store
	auditDir string
	policy   atomic.Pointer[compile.Snapshot]
	stopping atomic.Bool
}

func newSite(t *testing.T) *site {
	s := &site{T: t, auditDir: t.TempDir()}
	s.enforce(ask)
	office := &Office{Policy: s.policy.Load, Pool: pool.New(pool.Config{}), Stopping: s.stopping.Load}
	office.Metrics = metrics.New(office.Policy, office.Pool)
	log := must(audit.Open(s.auditDir, audit.Proxy, "test"))
	s.store = must(approval.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db"), approval.Config{Record: office.Recorder(log)}))
	office.Approvals = func(context.Context) (*approval.Store, error) { return s.store, nil }
	s.desk = office.Desk("proxy", log)
	t.Cleanup(func() {
		s.store.Close()
		log.Close()
		if len(office.holds.spent) > 0 {
			t.Errorf("still held: %v", office.holds.spent)
		}
	})
	return s
}

func (s *site) enforce(definition string) {
	s.policy.Store(must(compile.ReadDir(fstest.MapFS{"policy.yaml": {Data: fmt.Appendf(nil, `
{apiVersion: sluice/v1, kind: Server, metadata: {name: disk}, spec: {kind: mcp}}
---
{apiVersion: sluice/v1, kind: ToolPolicy, metadata: {name: all}, spec: {definition: %q}}`, definition)}}, "bundle")))
}

func (s *site) decide() (*Call, *pipeline.Decision) {
	c := &Call{CanHold: true, Request: pipeline.Request{
		SandboxID: "run-1", Server: "disk", Method: "POST",
		Body: []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"remove","arguments":{"path":"/a"}}}`),
	}}
	if !s.desk.Admit(c, "run-1") {
		s.Error("not admitted")
	}
	s.Cleanup(c.Close)
	return c, c.Decide(s.Context())
}

func (s *site) hold() (c *Call, approvalID string) {
	s.Helper()
	c, decision := s.decide()
	if !c.IsHeld() {
		s.Fatalf("not held: %+v", decision)
	}
	return c, c.review.ids()[0]
}

func (s *site) await(ctx context.Context, c *Call, want pipeline.Code) {
	s.Helper()
	if got := c.Await(ctx); got.Code != want || got.Allowed != (want == "") || c.IsHeld() {
		s.Fatalf("got %+v, want %q", got, want)
	}
}

func (s *site) wantState(id string, want approval.State) {
	s.Helper()
	if got := must(s.store.Get(s.Context(), admin, id)).State; got != want {
		s.Errorf("the approval is %s, want %s", got, want)
	}
}

func TestOneOfManyHeldCallsRuns(t *testing.T) {
	s := newSite(t)
	var (
		held    sync.WaitGroup
		allowed atomic.Int32
		id      string
	)
	for range 100 {
		var c *Call
		c, id = s.hold()
		held.Go(func() {
			if decision := c.Await(t.Context()); decision.Allowed {
				allowed.Add(1)
			} else if decision.Code != pipeline.ApprovalUsed {
				t.Errorf("got %+v", decision)
			}
		})
	}
	must(s.store.Approve(t.Context(), admin, id))
	if held.Wait(); allowed.Load() != 1 {
		t.Errorf("%d calls ran", allowed.Load())
	}
	decisions := 0
	for _, record := range audittest.ReadDir(t, s.auditDir) {
		if record.Get("resource.type") == "agent.egress" && record.Get("resource.id") == "disk" && record["verb"] == "tool.remove" {
			decisions++
		}
	}
	if decisions != 100 {
		t.Errorf("%d decisions are on record", decisions)
	}
}

func TestHeldCallIsRejectedOrExpires(t *testing.T) {
	s := newSite(t)
	c, id := s.hold()
	must(s.store.Reject(t.Context(), admin, id))
	s.await(t.Context(), c, pipeline.ApprovalRejected)

	s.enforce(`@id("brief") @approval @approval_wait("1s")` + permit)
	c, _ = s.hold()
	s.await(t.Context(), c, pipeline.ApprovalExpired)
}

func TestCancelledCallNeverRuns(t *testing.T) {
	s := newSite(t)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	for _, approved := range []bool{false, true} {
		c, id := s.hold()
		if approved {
			must(s.store.Approve(t.Context(), admin, id))
		}
		s.await(gone, c, pipeline.ApprovalCancelled)
		s.wantState(id, approval.Cancelled)
	}

	s.stopping.Store(true)
	c, id := s.hold()
	s.await(gone, c, pipeline.ApprovalRequired)
	s.wantState(id, approval.Pending)
}

func TestApprovedCallIsJudgedByTheBundleThenInForce(t *testing.T) {
	s := newSite(t)
	c, id := s.hold()
	s.enforce(ask + ` forbid (principal, action, resource);`)
	must(s.store.Approve(t.Context(), admin, id))
	s.await(t.Context(), c, pipeline.PolicyDenied)
	s.wantState(id, approval.Cancelled)

	s.enforce(ask)
	c, id = s.hold()
	s.enforce(`@id("ask") @approval("role:admin")` + permit)
	must(s.store.Approve(t.Context(), admin, id))
	_, newID := s.hold()
	must(s.store.Reject(t.Context(), admin, newID))
	s.await(t.Context(), c, pipeline.ApprovalRejected)
}

func TestHoldsAreBounded(t *testing.T) {
	s := newSite(t)
	s.desk.holds.add("run-1", holdBudget-pipeline.SmallBodyBytes)
	defer s.desk.holds.add("run-1", pipeline.SmallBodyBytes-holdBudget)
	s.hold()
	if c, decision := s.decide(); c.IsHeld() || decision.Code != pipeline.ApprovalRequired {
		t.Errorf("got %+v", decision)
	}
}

func TestHeldCallIsNotInFlight(t *testing.T) {
	s := newSite(t)
	c, id := s.hold()
	var held sync.WaitGroup
	held.Go(func() { c.Await(t.Context()) })
	others := make([]pool.Ticket, pool.MaxInFlight)
	for i := range others {
		for !s.desk.Pool.Admit(&others[i], "run-1") {
			others[i].Return() // the last place is free only once Await has begun
		}
	}
	must(s.store.Approve(t.Context(), admin, id))
	held.Wait()
	s.wantState(id, approval.Used)
}

func TestBrokenStoreDenies(t *testing.T) {
	s := newSite(t)
	c, _ := s.hold()
	s.store.Close()
	s.await(t.Context(), c, pipeline.ApprovalUnavailable)
	if _, decision := s.decide(); decision.Code != pipeline.ApprovalUnavailable {
		t.Errorf("got %+v", decision)
	}
	s.enforce(permit)
	if _, decision := s.decide(); !decision.Allowed {
		t.Errorf("got %+v", decision)
	}
}

func TestListerKeepsItsBundle(t *testing.T) {
	s := newSite(t)
	request := &pipeline.Request{Server: "disk"}
	shows := s.desk.Lister(t.Context(), request)
	s.enforce(ask)
	s.policy.Load().ExpiresAt = s.policy.Load().ExpiresAt.AddDate(2000, 0, 0)
	if !shows("remove") || shows("format") || s.desk.Lister(t.Context(), request)("remove") {
		t.Error("want only remove shown, and only by the bundle that had not expired")
	}
}
