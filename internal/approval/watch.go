package approval

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// pollInterval is how soon a waiter learns of another process's change.
	pollInterval  = 250 * time.Millisecond
	sweepInterval = time.Second
	// sweepBatch bounds how long a sweep keeps other writers out.
	sweepBatch = 500
	// retention is how long a finished request can still be looked up.
	retention = time.Hour
)

// bell tells one waiter to look at its request again.
type bell chan struct{}

// waiters are this process's calls to Wait.
type waiters struct {
	mu        sync.Mutex
	byRequest map[string]map[bell]struct{}
}

func (w *waiters) join(id string) bell {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byRequest[id] == nil {
		w.byRequest[id] = map[bell]struct{}{}
	}
	b := make(bell, 1)
	w.byRequest[id][b] = struct{}{}
	return b
}

func (w *waiters) leave(id string, b bell) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.byRequest[id], b); len(w.byRequest[id]) == 0 {
		delete(w.byRequest, id)
	}
}

func (w *waiters) wake(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for b := range w.byRequest[id] {
		select {
		case b <- struct{}{}:
		default:
		}
	}
}

func (w *waiters) has(id string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.byRequest[id] != nil
}

func (w *waiters) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.byRequest)
}

// watch is the store's one background task.
func (s *Store) watch(ctx context.Context) {
	polls, sweeps := time.Tick(pollInterval), time.Tick(sweepInterval)
	warnings := rate.Sometimes{Interval: time.Minute}
	var seen int64
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-polls:
			seen, err = s.poll(ctx, seen)
		case <-sweeps:
			err = s.sweep(ctx)
		}
		if err != nil && ctx.Err() == nil {
			warnings.Do(func() { slog.Warn("the approval store is failing", "error", err) })
		}
	}
}

// poll wakes the waiters of requests that have been settled since a revision, and
// returns the latest. Its cost does not depend on how many are waiting.
func (s *Store) poll(ctx context.Context, seen int64) (int64, error) {
	if s.waiters.count() == 0 {
		return seen, nil
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	rows, err := s.db.QueryContext(ctx, `SELECT id, state, revision FROM sluice_approvals WHERE revision > $1`, seen)
	if err != nil {
		return seen, err
	}
	defer rows.Close()
	latest := seen
	for rows.Next() {
		var (
			id       string
			state    State
			revision int64
		)
		if err := rows.Scan(&id, &state, &revision); err != nil {
			return seen, err
		}
		if latest = max(latest, revision); state != Pending {
			s.waiters.wake(id)
		}
	}
	if err := rows.Err(); err != nil {
		return seen, err
	}
	return latest, nil
}

// sweep stores the expiry of lapsed requests, and deletes those long finished.
// While there are none, it only reads.
func (s *Store) sweep(ctx context.Context) error {
	const (
		lapsed = `state IN ('pending', 'approved') AND expires < $1`
		stale  = `state IN ('rejected', 'expired', 'cancelled', 'used') AND expires < $2`
	)
	v, cancel := s.view(ctx)
	defer cancel()
	now, horizon := v.now.UnixMilli(), v.now.Add(-retention).UnixMilli()
	var anyLapsed, anyStale bool
	err := s.db.QueryRowContext(v.ctx, `SELECT EXISTS (SELECT 1 FROM sluice_approvals WHERE `+lapsed+`),
		EXISTS (SELECT 1 FROM sluice_approvals WHERE `+stale+`)`, now, horizon).Scan(&anyLapsed, &anyStale)
	if err == nil && anyStale {
		_, err = s.db.ExecContext(v.ctx, `DELETE FROM sluice_approvals WHERE id IN
			(SELECT id FROM sluice_approvals WHERE `+stale+` LIMIT $1)`, sweepBatch, horizon)
	}
	if err != nil || !anyLapsed {
		return err
	}
	return s.write(ctx, func(c *change) error {
		dockets, err := c.all(withoutPayload+`WHERE `+lapsed+` LIMIT $2`, c.now.UnixMilli(), sweepBatch)
		if err != nil {
			return err
		}
		for _, d := range dockets {
			if err := c.update(d); err != nil {
				return err
			}
		}
		return nil
	})
}
