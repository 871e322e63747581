package inprocess

import (
	"slices"
	"testing"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/loadtest/workload"
)

func TestAFleetGetsItsAnswersInBothDialects(t *testing.T) {
	fleet, rule, tools := workload.NewFleet(1, 20), t.TempDir(), t.TempDir()
	if err := fleet.WriteRule(rule); err != nil {
		t.Fatal(err)
	}
	if err := fleet.WriteToolPolicies(tools, cases.DefaultURL); err != nil {
		t.Fatal(err)
	}
	for dir, all := range map[string][]cases.Case{rule: fleet.RuleCases(), tools: fleet.ToolPolicyCases()} {
		d, err := Open(t.Context(), dir, all)
		if err != nil {
			t.Fatal(err)
		}
		if denials := d.Only(func(want cases.Want) bool { return want.Decision == cases.Deny }).Len(); denials == 0 || denials > d.Len()/4 {
			t.Errorf("%d of %d calls are denied", denials, d.Len())
		}
	}
}

func TestALoneAgentMakesTheSameCallsInBothDialects(t *testing.T) {
	fleet := workload.NewFleet(2, 1)
	if !slices.EqualFunc(fleet.RuleCases(), fleet.ToolPolicyCases(), func(a, b cases.Case) bool {
		return slices.Equal(a.Request.Body, b.Request.Body) && a.Want.Decision == b.Want.Decision
	}) {
		t.Error("the calls or their verdicts differ")
	}
}
