package approval

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	schemaVersion = 1
	// queryTimeout bounds each use of the database, the wait for a connection included.
	queryTimeout        = 30 * time.Second
	postgresConnections = 4
)

// schema, like every query, is in the SQL that both databases share. Times are Unix milliseconds.
var schema = []string{
	`CREATE TABLE sluice_approvals (
		id          TEXT PRIMARY KEY,
		fingerprint TEXT NOT NULL,
		run         TEXT NOT NULL,
		namespace   TEXT NOT NULL,
		state       TEXT NOT NULL,
		expires     BIGINT NOT NULL,
		revision    BIGINT NOT NULL,
		docket      TEXT NOT NULL,
		payload     BYTEA
	)`,
	`CREATE INDEX sluice_approvals_fingerprint ON sluice_approvals (fingerprint, expires)`,
	`CREATE INDEX sluice_approvals_run ON sluice_approvals (run, state, expires)`,
	`CREATE INDEX sluice_approvals_state ON sluice_approvals (state, expires)`,
	`CREATE INDEX sluice_approvals_revision ON sluice_approvals (revision)`,
	fmt.Sprintf(`INSERT INTO sluice_approval_schema (version, revision) VALUES (%d, 0)`, schemaVersion),
}

// OpenSQLite returns the store in a file, which it makes if there is none. Several
// processes on one machine may share it.
func OpenSQLite(ctx context.Context, path string, config Config) (*Store, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = createPrivate(path)
	}
	if err != nil {
		return nil, fmt.Errorf("approval store: %w", err)
	}
	// With less than full syncing, a power cut could bring back an approval that was used.
	const options = "_txlock=immediate&_busy_timeout=10000&_journal_mode=WAL&_synchronous=FULL&_pragma=secure_delete(1)"
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
	if err != nil {
		return nil, fmt.Errorf("approval store: %w", err)
	}
	// SQLite has one writer, and queues the rest less fairly than database/sql does.
	db.SetMaxOpenConns(1)
	awaitWAL(ctx, db)
	return open(ctx, db, config)
}

// createPrivate never opens a file that exists: closing it would drop the locks
// that SQLite holds on it in this process. SQLite's side files copy its mode.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	switch {
	case errors.Is(err, fs.ErrExist):
		return os.Chmod(path, 0o600)
	case err != nil:
		return err
	}
	return file.Close()
}

// awaitWAL gives way to another process that is making the same file. SQLite's
// busy timeout does not cover the switch to a write-ahead log.
func awaitWAL(ctx context.Context, db *sql.DB) {
	for deadline := time.Now().Add(queryTimeout); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if fault, ok := errors.AsType[*sqlite.Error](db.PingContext(ctx)); !ok || fault.Code()&0xff != sqlite3.SQLITE_BUSY {
			return
		}
	}
}

// OpenPostgres returns the store in a PostgreSQL database, which several nodes may share.
func OpenPostgres(ctx context.Context, databaseURL string, config Config) (*Store, error) {
	connection, err := pgx.ParseConfig(databaseURL)
	if err != nil {
		// That error quotes the URL, and cannot always find the password to hide it.
		return nil, errors.New("approval store: the database URL, or a file that it names, cannot be read\nhint: write postgres://USER:PASSWORD@HOST/DATABASE, with special characters percent-encoded")
	}
	db := stdlib.OpenDB(*connection)
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	// Nodes that start together would otherwise race to make the tables.
	return open(ctx, db, config, `SELECT pg_advisory_xact_lock(hashtext('sluice_approval_schema'))`)
}

// prepare makes the tables of a new database, and checks the version of any other.
func prepare(ctx context.Context, db *sql.DB, prelude []string) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	const versionTable = `CREATE TABLE IF NOT EXISTS sluice_approval_schema (version INTEGER NOT NULL, revision BIGINT NOT NULL)`
	if err := execAll(ctx, tx, append(prelude, versionTable)); err != nil {
		return err
	}
	var version int
	err = tx.QueryRowContext(ctx, `SELECT version FROM sluice_approval_schema`).Scan(&version)
	if errors.Is(err, sql.ErrNoRows) {
		err = execAll(ctx, tx, schema)
	}
	switch {
	case err != nil:
		return err
	case version > schemaVersion:
		return newerSchema(version)
	}
	return tx.Commit()
}

func newerSchema(version int) error {
	return fmt.Errorf("the database has schema version %d, and this sluice knows only %d\nhint: upgrade sluice", version, schemaVersion)
}

func execAll(ctx context.Context, tx *sql.Tx, statements []string) error {
	for _, statement := range statements {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
