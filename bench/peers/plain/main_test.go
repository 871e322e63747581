package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/loadtest/workload"
)

// The plain stack shares no logic with the workloads' model, so each checks the other.
func TestAnswersAreThoseOfTheWorkloads(t *testing.T) {
	for i, name := range workload.Names() {
		t.Run(name, func(t *testing.T) {
			spec, _ := workload.Named(name)
			spec.Seed, spec.Statements, spec.BodyBytes, spec.Requests = uint64(i), min(spec.Statements, 300), min(spec.BodyBytes, 2000), 200
			w, bundleDir, auditFile := workload.New(spec), t.TempDir(), filepath.Join(t.TempDir(), "audit.jsonl")
			if err := w.WriteBundle(bundleDir); err != nil {
				t.Fatal(err)
			}
			m, err := newMiddleware(bundleDir, auditFile)
			if err != nil {
				t.Fatal(err)
			}
			defer m.audit.Close()
			for _, c := range w.Cases() {
				request, err := c.Request.Evaluation("sandbox", c.Name)
				if err != nil {
					t.Fatal(err)
				}
				result, err := m.EvaluateHttpRequest(t.Context(), request)
				if err == nil {
					err = c.Want.Check(result)
				}
				if err != nil {
					t.Errorf("%s: %v", c.Name, err)
				}
			}
			if log, err := os.ReadFile(auditFile); bytes.Count(log, []byte("\n")) != spec.Requests {
				t.Errorf("%d audit lines, want %d (%v)", bytes.Count(log, []byte("\n")), spec.Requests, err)
			}
		})
	}
}
