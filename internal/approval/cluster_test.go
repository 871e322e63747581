package approval

import (
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/approval/approvaltest"
)

// cluster is one new database, with a clock and a record that its nodes share.
type cluster struct {
	*testing.T
	connect func(Config) (*Store, error)
	ahead   atomic.Int64

	mu       sync.Mutex
	recorded []Approval
}

func onBothDatabases(t *testing.T, test func(*cluster)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "odd ?#% name.db")
		test(&cluster{T: t, connect: func(config Config) (*Store, error) { return OpenSQLite(t.Context(), path, config) }})
	})
	t.Run("postgres", func(t *testing.T) {
		databaseURL := approvaltest.DatabaseURL(t)
		test(&cluster{T: t, connect: func(config Config) (*Store, error) { return OpenPostgres(t.Context(), databaseURL, config) }})
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (c *cluster) node() *Store { return c.nodeWith(Config{Record: c.record}) }

func (c *cluster) nodeWith(config Config) *Store {
	config.clock = func() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }
	store := must(c.connect(config))
	c.Cleanup(func() { store.Close() })
	return store
}

func (c *cluster) pass(d time.Duration) { c.ahead.Add(int64(d)) }

func (c *cluster) record(approval Approval) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recorded = append(c.recorded, approval)
	return nil
}

func (c *cluster) wantHistory(id string, want ...State) {
	c.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	var got []State
	for _, approval := range c.recorded {
		if approval.ID == id {
			got = append(got, approval.State)
		}
	}
	if !slices.Equal(got, want) {
		c.Errorf("recorded %v, want %v", got, want)
	}
}

func (c *cluster) submit(store *Store, request *Request, want State) Status {
	c.Helper()
	status := must(store.Submit(c.Context(), request))
	if status.State != want {
		c.Fatalf("the request is %s, want %s", status.State, want)
	}
	return status
}

func (c *cluster) wantUse(store *Store, status Status, want bool) {
	c.Helper()
	if won := must(store.Use(c.Context(), status.ID)); won != want {
		c.Fatalf("Use = %t, want %t", won, want)
	}
}

func awaitWaiters(store *Store, count int) {
	for store.waiters.count() < count {
		time.Sleep(time.Millisecond)
	}
}

var admin = Person{User: "ann", Role: "admin"}

func deploy(needs ...Need) *Request {
	if needs == nil {
		needs = []Need{{Rule: "deploys", Wait: 10 * time.Minute}}
	}
	return &Request{
		RunID: "run-1", Namespace: "shop", Run: "nightly", Server: "ci", Tool: "deploy", URL: "https://ci.example/mcp?key=secret",
		Payload: []byte(`{"env": "prod"}`), Needs: needs,
	}
}
