package approval

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/bytedance/sonic"
)

// DefaultMaxOpen is the cap on one run's open requests, unless Config has another.
const DefaultMaxOpen = 100

// Config adjusts a Store. Its zero value is ready.
type Config struct {
	// MaxOpen caps the requests of one run that are pending, or approved and not yet used.
	MaxOpen int
	// Record is shown each approval whose state changes, by the one node that
	// changes it, just before the change is committed. An error prevents the change.
	Record func(Approval) error
	// Opened is shown each new approval, once it is stored. It must not block.
	Opened func(Approval)

	clock func() time.Time
}

// Store holds approvals. It is safe for concurrent use.
type Store struct {
	db      *sql.DB
	config  Config
	waiters waiters
	stop    context.CancelFunc
	watcher sync.WaitGroup
}

func open(ctx context.Context, db *sql.DB, config Config, prelude ...string) (*Store, error) {
	if err := prepare(ctx, db, prelude); err != nil {
		return nil, errors.Join(fmt.Errorf("approval store: %w", err), db.Close())
	}
	config.MaxOpen = cmp.Or(config.MaxOpen, DefaultMaxOpen)
	if config.clock == nil {
		config.clock = time.Now
	}
	s := &Store{db: db, config: config, waiters: waiters{byRequest: map[string]map[bell]struct{}{}}}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.watcher.Go(func() { s.watch(ctx) })
	return s, nil
}

// Close releases the database. Open requests stay open in it.
func (s *Store) Close() error {
	s.stop()
	s.watcher.Wait()
	return s.db.Close()
}

// view reads dockets as they stand at one moment.
type view struct {
	ctx context.Context
	db  interface {
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
	now time.Time
}

func (s *Store) view(ctx context.Context) (view, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	return view{ctx, s.db, s.config.clock().UTC()}, cancel
}

// The starts of queries for dockets.
const (
	withPayload    = `SELECT docket, payload FROM sluice_approvals `
	withoutPayload = `SELECT docket, NULL FROM sluice_approvals `
)

func (v view) all(query string, args ...any) (dockets []*docket, err error) {
	rows, err := v.db.QueryContext(v.ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var text string
		d := new(docket)
		if err := rows.Scan(&text, &d.payload); err != nil {
			return nil, err
		}
		if err := sonic.ConfigStd.UnmarshalFromString(text, d); err != nil {
			return nil, err
		}
		d.lapse(v.now)
		dockets = append(dockets, d)
	}
	return dockets, rows.Err()
}

func (v view) one(query string, args ...any) (*docket, error) {
	dockets, err := v.all(query, args...)
	if err != nil || len(dockets) == 0 {
		return nil, cmp.Or(err, ErrNotFound)
	}
	return dockets[0], nil
}

// change is a transaction that no other writer, on any node, overlaps.
type change struct {
	view
	tx       *sql.Tx
	revision int64
	saved    []*docket
}

// write commits the dockets that edit saves. Each transaction begins by raising
// the one revision counter. In both databases that shuts out other writers until
// it ends, and so revisions appear in order, which the poller relies on.
func (s *Store) write(ctx context.Context, edit func(*change) error) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	tx, err := s.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var version int
	c := change{tx: tx}
	const lock = `UPDATE sluice_approval_schema SET revision = revision + 1 RETURNING version, revision`
	if err := tx.QueryRowContext(ctx, lock).Scan(&version, &c.revision); err != nil {
		return err
	}
	if version > schemaVersion {
		return newerSchema(version)
	}
	c.view = view{ctx, tx, s.config.clock().UTC()}
	if err := edit(&c); err != nil || len(c.saved) == 0 {
		return err
	}
	return s.commit(&c)
}

func (s *Store) commit(c *change) error {
	var moved []Approval
	for _, d := range c.saved {
		for _, i := range d.moved {
			moved = append(moved, d.approval(i))
		}
	}
	if s.config.Record != nil {
		for _, approval := range moved {
			if err := s.config.Record(approval); err != nil {
				return err
			}
		}
	}
	if err := c.tx.Commit(); err != nil {
		return err
	}
	for _, d := range c.saved {
		s.waiters.wake(d.ID)
	}
	for _, approval := range moved {
		if approval.State == Pending && s.config.Opened != nil {
			s.config.Opened(approval)
		}
	}
	return nil
}

func (c *change) insert(d *docket, request *Request, fingerprint string) error {
	return c.store(d, `INSERT INTO sluice_approvals (id, state, expires, revision, docket, fingerprint, run, namespace, payload)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`, fingerprint, digest(request.RunID), digest(request.Namespace), request.Payload)
}

func (c *change) update(d *docket) error {
	return c.store(d, `UPDATE sluice_approvals SET state = $2, expires = $3, revision = $4, docket = $5,
		payload = CASE WHEN $6 THEN payload END WHERE id = $1`, d.State.open())
}

// store runs a statement whose first five parameters come from the docket.
func (c *change) store(d *docket, statement string, more ...any) error {
	text, err := sonic.ConfigStd.MarshalToString(d)
	if err != nil {
		return err
	}
	c.saved = append(c.saved, d)
	_, err = c.tx.ExecContext(c.ctx, statement, append([]any{d.ID, string(d.State), d.Expires.UnixMilli(), c.revision, text}, more...)...)
	return err
}
