package decide

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/audit/audittest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func serve(t *testing.T, bundle string, flags ...string) *e2e.Server {
	t.Helper()
	trust := []string{"--unsigned"}
	if filepath.Ext(bundle) == ".yaml" {
		trust = []string{"--trust-root-dir", filepath.Join(filepath.Dir(bundle), "trust-roots")}
	}
	return e2e.Serve(t, slices.Concat([]string{"--bundle-path", bundle}, trust, e2e.InsecureMiddleware, flags)...)
}

func runCaseFile(t *testing.T, name string) {
	file, err := cases.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	server := serve(t, file.Bundle)
	conn := server.Dial(t, "middleware")
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			if err := c.Want.Check(e2e.Evaluate(t, conn, c.Request)); err != nil {
				t.Error(err)
			}
		})
	}
	if records := decisionRecords(t, server); len(records) != len(file.Cases) || len(records) == 0 {
		t.Errorf("%d records for %d decisions", len(records), len(file.Cases))
	}
}

// decisionRecords returns the authorization records, having checked the schema of all.
func decisionRecords(t *testing.T, server *e2e.Server) []audittest.Record {
	t.Helper()
	return slices.DeleteFunc(audittest.ReadDir(t, server.AuditDir), func(r audittest.Record) bool {
		return r.Get("event_type") != "authorization"
	})
}

func TestCaseFiles(t *testing.T) {
	names, err := filepath.Glob(e2e.Path("testdata", "cases", "*.cases.yaml"))
	if err != nil || len(names) == 0 {
		t.Fatal("no case files", err)
	}
	for _, name := range append(names, e2e.Path("examples", "starter", "starter.cases.yaml")) {
		t.Run(filepath.Base(name), func(t *testing.T) { runCaseFile(t, name) })
	}
}

func TestNVIDIASignedBundle(t *testing.T) {
	runCaseFile(t, filepath.Join(e2e.NVIDIABundle(t), "..", "..", "cases", "apf-demo.cases.yaml"))
}
