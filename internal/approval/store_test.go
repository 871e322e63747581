package approval

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestOneOfManyRacingUsesWins(t *testing.T) {
	onBothDatabases(t, func(c *cluster) {
		var nodes [2]*Store
		var racers sync.WaitGroup
		for i := range nodes {
			racers.Go(func() { nodes[i] = c.node() })
		}
		racers.Wait()
		var statuses [100]Status
		for i := range statuses {
			racers.Go(func() { statuses[i] = must(nodes[i%2].Submit(c.Context(), deploy())) })
		}
		racers.Wait()
		var wins atomic.Int32
		for i, status := range statuses {
			if status.ID != statuses[0].ID {
				c.Fatal("identical requests did not join")
			}
			racers.Go(func() {
				must(nodes[i%2].Wait(c.Context(), status.ID))
				if must(nodes[i%2].Use(c.Context(), status.ID)) {
					wins.Add(1)
				}
			})
		}
		id := statuses[0].Approvals[0].ID
		must(nodes[0].Approve(c.Context(), admin, id))
		racers.Wait()
		if wins.Load() != 1 {
			c.Errorf("%d uses won", wins.Load())
		}
		c.wantHistory(id, Pending, Approved, Used)
		if c.submit(nodes[1], deploy(), Pending).ID == statuses[0].ID {
			c.Error("a used request was joined")
		}
	})
}

func TestPendingSurvivesRestart(t *testing.T) {
	onBothDatabases(t, func(c *cluster) {
		first := c.node()
		id := c.submit(first, deploy(), Pending).Approvals[0].ID
		first.Close()
		second := c.node()
		if got := must(second.Get(c.Context(), admin, id)); got.Subject != deploy().Subject || !bytes.Equal(got.Payload, deploy().Payload) {
			c.Errorf("got %+v", got)
		}
		must(second.Approve(c.Context(), admin, id))
		c.wantUse(second, c.submit(second, deploy(), Approved), true)
	})
}

func TestApprovalIsForOneExactRequest(t *testing.T) {
	onBothDatabases(t, func(c *cluster) {
		store := c.node()
		must(store.Approve(c.Context(), admin, c.submit(store, deploy(), Pending).Approvals[0].ID))
		for _, alter := range []func(*Request){
			func(r *Request) { r.RunID = "run-2" },
			func(r *Request) { r.Namespace = "shop\x00\xff" },
			func(r *Request) { r.Act = "user:eve" },
			func(r *Request) { r.Server, r.Tool = "cid", "eploy" },
			func(r *Request) { r.Method = "DELETE" },
			func(r *Request) { r.URL += "&force" },
			func(r *Request) { r.Payload = []byte(`{"env": "Prod"}`) },
			func(r *Request) { r.Payload = nil },
			func(r *Request) { r.Needs[0].Approvers = []string{"user:bob"} },
			func(r *Request) { r.Needs = append(r.Needs, Need{Rule: "more", Wait: time.Hour}) },
		} {
			request := deploy()
			alter(request)
			c.wantUse(store, c.submit(store, request, Pending), false)
		}
		c.submit(store, deploy(), Approved)
	})
}

func TestFinishedRequestIsNeverUsed(t *testing.T) {
	onBothDatabases(t, func(c *cluster) {
		store, other := c.node(), c.node()
		for _, approved := range []bool{false, true} {
			for _, end := range []State{Cancelled, Expired} {
				status := c.submit(store, deploy(), Pending)
				id, history := status.Approvals[0].ID, []State{Pending}
				if approved {
					history = append(history, must(store.Approve(c.Context(), admin, id)).State)
				}
				if end == Expired {
					c.pass(11 * time.Minute)
				} else if err := other.Cancel(c.Context(), status.ID); err != nil {
					c.Fatal(err)
				}
				if _, err := store.Approve(c.Context(), admin, id); !errors.Is(err, ErrNotPending) {
					c.Errorf("approving when %s: %v", end, err)
				}
				c.wantUse(store, status, false)
				if got := must(store.Get(c.Context(), admin, id)); got.State != end || strings.Contains(got.URL, "secret") {
					c.Errorf("got %+v, want it %s", got, end)
				}
				if err := errors.Join(store.sweep(c.Context()), other.sweep(c.Context())); err != nil {
					c.Fatal(err)
				}
				c.wantHistory(id, append(history, end)...)
			}
		}
		c.wantRows(store, "payload IS NOT NULL OR docket LIKE '%secret%'", 0)
		c.wantRows(store, "TRUE", 4)
		c.pass(retention + time.Minute)
		if err := store.sweep(c.Context()); err != nil {
			c.Fatal(err)
		}
		c.wantRows(store, "TRUE", 0)
	})
}

func (c *cluster) wantRows(store *Store, condition string, want int) {
	c.Helper()
	var got int
	if err := store.db.QueryRow(`SELECT COUNT(*) FROM sluice_approvals WHERE ` + condition).Scan(&got); err != nil || got != want {
		c.Errorf("%d rows where %s (%v), want %d", got, condition, err, want)
	}
}

func twoNeeds() *Request {
	return deploy(Need{Rule: "team", Wait: time.Minute}, Need{Rule: "org", Wait: time.Hour})
}

func TestEveryApprovalIsNeeded(t *testing.T) {
	onBothDatabases(t, func(c *cluster) {
		store := c.node()
		status := c.submit(store, twoNeeds(), Pending)
		team, org := status.Approvals[0].ID, status.Approvals[1].ID
		must(store.Approve(c.Context(), admin, team))
		c.wantUse(store, status, false)
		c.pass(30 * time.Minute)
		must(store.Approve(c.Context(), admin, org))
		c.wantUse(store, status, true)
		c.wantHistory(team, Pending, Approved, Used)
		c.wantHistory(org, Pending, Approved, Used)
	})
}

func TestRejectionStandsForTheWait(t *testing.T) {
	onBothDatabases(t, func(c *cluster) {
		store := c.node()
		status := c.submit(store, twoNeeds(), Pending)
		must(store.Approve(c.Context(), admin, status.Approvals[0].ID))
		must(store.Reject(c.Context(), admin, status.Approvals[1].ID))
		c.wantHistory(status.Approvals[0].ID, Pending, Approved, Cancelled)
		c.wantUse(store, status, false)
		c.wantRows(store, "payload IS NOT NULL", 0)
		c.pass(50 * time.Minute)
		if by := c.submit(store, twoNeeds(), Rejected).Approvals[1].DecidedBy; by != "ann" {
			c.Errorf("rejected by %q", by)
		}
		c.pass(11 * time.Minute)
		c.submit(store, twoNeeds(), Pending)
	})
}

func TestWhoMayDecide(t *testing.T) {
	onBothDatabases(t, func(c *cluster) {
		store := c.node()
		for i, test := range []struct {
			approvers string
			person    Person
			want      error
		}{
			{"", Person{"bob", "editor", "shop"}, nil},
			{"", Person{"bob", "admin", ""}, nil},
			{"", Person{"bob", "viewer", "shop"}, ErrNotAllowed},
			{"", Person{"bob", "admin", "bank"}, ErrNotFound},
			{"role:admin", Person{"bob", "editor", ""}, ErrNotAllowed},
			{"role:viewer", Person{"bob", "editor", ""}, nil},
			{"role:intern", Person{"bob", "intern", ""}, ErrNotFound},
			{"role:intern", Person{"bob", "admin", ""}, ErrNotAllowed},
			{"role:admin user:bob", Person{"bob", "intern", ""}, nil},
			{"user:bob", Person{"bob", "admin", "bank"}, ErrNotFound},
			{"user:bob", Person{"ann", "admin", ""}, ErrNotAllowed},
			{"group:ops", Person{"ops", "admin", ""}, ErrNotAllowed},
		} {
			request := deploy(Need{Rule: strconv.Itoa(i), Approvers: strings.Fields(test.approvers), Wait: time.Hour})
			id := c.submit(store, request, Pending).Approvals[0].ID
			if _, err := store.Approve(c.Context(), test.person, id); !errors.Is(err, test.want) {
				c.Errorf("%v for %q: %v, want %v", test.person, test.approvers, err, test.want)
			}
		}
	})
}

func TestLimits(t *testing.T) {
	onBothDatabases(t, func(c *cluster) {
		store := c.nodeWith(Config{MaxOpen: 2})
		submit := func(run string, size int, want error) {
			c.Helper()
			request := deploy()
			request.RunID, request.Payload = run, make([]byte, size)
			if _, err := store.Submit(c.Context(), request); !errors.Is(err, want) {
				c.Errorf("%d bytes from %s: %v, want %v", size, run, err, want)
			}
		}
		submit("a", MaxPayload+1, ErrTooLarge)
		submit("a", MaxPayload, nil)
		submit("a", 1, nil)
		submit("a", 2, ErrTooMany)
		submit("a", 1, nil)
		submit("b", 2, nil)
		page, _, err := store.List(c.Context(), admin, "")
		if err != nil || len(page) != 3 || page[0].Payload != nil || len(page[1].Payload) != 1 {
			c.Fatalf("listed %d: %v", len(page), err)
		}
		if got := len(must(store.Get(c.Context(), admin, page[0].ID)).Payload); got != MaxPayload {
			c.Errorf("got %d bytes", got)
		}
		c.pass(time.Hour)
		submit("a", 2, nil)
	})
}

func TestManyWaitersHearFromAnotherNode(t *testing.T) {
	onBothDatabases(t, func(c *cluster) {
		const calls = pageSize + 5
		store, other := c.node(), c.node()
		var held sync.WaitGroup
		for i := range calls {
			request := deploy()
			request.RunID = strconv.Itoa(i)
			status := c.submit(store, request, Pending)
			held.Go(func() {
				if got := must(store.Wait(c.Context(), status.ID)).State; got != Rejected {
					c.Errorf("woke as %s", got)
				}
			})
		}
		awaitWaiters(store, calls)
		if page, _, err := other.List(c.Context(), Person{"bob", "admin", "bank"}, ""); err != nil || len(page) != 0 {
			c.Errorf("another workspace sees %d: %v", len(page), err)
		}
		first, next, _ := other.List(c.Context(), Person{"bob", "viewer", "shop"}, "")
		second, last, err := other.List(c.Context(), admin, next)
		if err != nil || last != "" || len(first)+len(second) != calls {
			c.Errorf("pages of %d and %d, then %q: %v", len(first), len(second), last, err)
		}
		for _, approval := range append(first, second...) {
			must(other.Reject(c.Context(), admin, approval.ID))
		}
		held.Wait()
	})
}

func TestWaitEnds(t *testing.T) {
	onBothDatabases(t, func(c *cluster) {
		store := c.node()
		brief := c.submit(store, deploy(Need{Rule: "brief", Wait: 20 * time.Millisecond}), Pending)
		if got := must(store.Wait(c.Context(), brief.ID)).State; got != Expired {
			c.Errorf("woke as %s", got)
		}

		status := c.submit(store, deploy(), Pending)
		ctx, hangUp := context.WithCancel(c.Context())
		ended := make(chan error)
		go func() {
			_, err := store.Wait(ctx, status.ID)
			ended <- err
		}()
		awaitWaiters(store, 1)
		err := store.Cancel(c.Context(), status.ID)
		hangUp()
		if waitErr := <-ended; err != nil || !errors.Is(waitErr, context.Canceled) {
			c.Errorf("Cancel: %v; Wait: %v", err, waitErr)
		}
		c.wantHistory(status.Approvals[0].ID, Pending)
	})
}

func TestChangeThatCannotBeRecordedIsNotMade(t *testing.T) {
	onBothDatabases(t, func(c *cluster) {
		full := errors.New("disk full")
		store, opened := c.node(), 0
		mute := c.nodeWith(Config{Record: func(Approval) error { return full }, Opened: func(Approval) { opened++ }})
		_, submitErr := mute.Submit(c.Context(), deploy())
		c.wantRows(store, "TRUE", 0)
		_, approveErr := mute.Approve(c.Context(), admin, c.submit(store, deploy(), Pending).Approvals[0].ID)
		c.submit(store, deploy(), Pending)
		if !errors.Is(submitErr, full) || !errors.Is(approveErr, full) || opened != 0 {
			c.Errorf("Submit: %v; Approve: %v; %d opened", submitErr, approveErr, opened)
		}
	})
}

func TestNewerSchemaIsRefused(t *testing.T) {
	onBothDatabases(t, func(c *cluster) {
		store := c.node()
		must(store.db.Exec(`UPDATE sluice_approval_schema SET version = 2`))
		_, openErr := c.connect(Config{})
		_, submitErr := store.Submit(c.Context(), deploy())
		for _, err := range []error{openErr, submitErr} {
			if err == nil || !strings.Contains(err.Error(), "schema version 2") {
				c.Errorf("got %v", err)
			}
		}
	})
}

func TestSQLiteFilesAreOwnerOnly(t *testing.T) {
	dir := t.TempDir()
	defer must(OpenSQLite(t.Context(), filepath.Join(dir, "a?b.db"), Config{})).Close()
	files := must(os.ReadDir(dir))
	for _, file := range files {
		if mode := must(file.Info()).Mode(); mode != 0o600 || !strings.HasPrefix(file.Name(), "a?b.db") {
			t.Errorf("%s has mode %v", file.Name(), mode)
		}
	}
	if len(files) != 3 {
		t.Errorf("%d files, want the database, its log and its index", len(files))
	}
}
