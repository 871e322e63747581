// Package approvaltest gives tests a PostgreSQL database.
package approvaltest

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
)

// DatabaseURL returns the URL of an empty schema, which ends with the test, in the
// database at SLUICE_TEST_DATABASE_URL. It skips the test if that is not set.
func DatabaseURL(t testing.TB) string {
	t.Helper()
	base := os.Getenv("SLUICE_TEST_DATABASE_URL")
	if base == "" {
		t.Skip("SLUICE_TEST_DATABASE_URL is not set")
	}
	address, err := url.Parse(base)
	if err != nil {
		t.Fatal(err)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	execute(t, base, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { execute(t, base, "DROP SCHEMA "+schema+" CASCADE") })
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return address.String()
}

func execute(t testing.TB, databaseURL, statement string) {
	t.Helper()
	db, err := sql.Open("pgx", databaseURL)
	if err == nil {
		defer db.Close()
		_, err = db.Exec(statement)
	}
	if err != nil {
		t.Fatal(err)
	}
}
