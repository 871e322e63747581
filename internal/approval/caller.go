package approval

import (
	"context"
	"errors"
	"time"
)

// Submit opens a request, or joins the identical one. The status is pending,
// approved (Use it), or rejected, for as long as the rejection stands.
func (s *Store) Submit(ctx context.Context, request *Request) (Status, error) {
	if err := request.check(); err != nil {
		return Status{}, err
	}
	fingerprint := request.fingerprint()
	var d *docket
	err := s.write(ctx, func(c *change) (err error) {
		d, err = c.one(withoutPayload+`WHERE fingerprint = $1 AND expires > $2 AND state IN ('pending', 'approved', 'rejected')`,
			fingerprint, c.now.UnixMilli())
		if !errors.Is(err, ErrNotFound) {
			return err
		}
		if err := c.checkRoom(request.RunID, s.config.MaxOpen); err != nil {
			return err
		}
		d = newDocket(request, c.now)
		return c.insert(d, request, fingerprint)
	})
	if err != nil {
		return Status{}, err
	}
	return d.status(), nil
}

func (c *change) checkRoom(runID string, limit int) error {
	var open int
	err := c.tx.QueryRowContext(c.ctx, `SELECT COUNT(*) FROM sluice_approvals WHERE run = $1 AND state IN ('pending', 'approved') AND expires > $2`,
		digest(runID), c.now.UnixMilli()).Scan(&open)
	if err == nil && open >= limit {
		return ErrTooMany
	}
	return err
}

// Wait returns once a request is no longer pending. If ctx ends first, the request
// stays open: Cancel it unless the caller may come back for it.
func (s *Store) Wait(ctx context.Context, id string) (Status, error) {
	changed := s.waiters.join(id)
	defer s.waiters.leave(id, changed)
	for {
		v, cancel := s.view(ctx)
		d, err := v.one(withoutPayload+`WHERE id = $1`, id)
		cancel()
		switch {
		case ctx.Err() != nil:
			return Status{}, ctx.Err()
		case err != nil:
			return Status{}, err
		case d.State != Pending:
			return d.status(), nil
		}
		select {
		case <-changed:
		case <-time.After(d.Expires.Sub(s.config.clock())):
		case <-ctx.Done():
			return Status{}, ctx.Err()
		}
	}
}

// Use spends an approved request, and reports whether this caller was the one to do so.
func (s *Store) Use(ctx context.Context, id string) (won bool, err error) {
	err = s.write(ctx, func(c *change) error {
		d, err := c.one(withoutPayload+`WHERE id = $1`, id)
		if err != nil || d.State != Approved {
			return err
		}
		won = true
		d.end(Used, c.now)
		return c.update(d)
	})
	return won && err == nil, err
}

// Cancel withdraws an open request, unless an identical call is waiting for it in this process.
func (s *Store) Cancel(ctx context.Context, id string) error {
	return s.write(ctx, func(c *change) error {
		d, err := c.one(withoutPayload+`WHERE id = $1`, id)
		if err != nil || !d.State.open() || s.waiters.has(id) {
			return err
		}
		d.end(Cancelled, c.now)
		return c.update(d)
	})
}
