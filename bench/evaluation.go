package main

import (
	"context"
	"path/filepath"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/bench/callers"
	"github.com/sluice/sluice/loadtest"
	"github.com/sluice/sluice/loadtest/workload"
)

// sluiceAndNoops is sluice, and then the floors that it is held to.
var sluiceAndNoops = []string{sluice, noop, tunedNoop}

func (l *lab) measureEvaluation(ctx context.Context) (err error) {
	fleet, r := workload.NewFleet(l.seed, 1), rig{lab: l}
	defer r.stop(&err)
	all := fleet.RuleCases()
	for i := range all {
		all[i].Want.ReasonCode = "" // The service has only reasons.
	}
	for _, name := range sluiceAndNoops {
		s, err := l.newServer(name)
		if err != nil {
			return err
		}
		if err := fleet.WriteRule(s.policyDir()); err != nil {
			return err
		}
		socket := filepath.Join(s.dir, "sock")
		s.addr = "unix:" + socket
		s.dialer = func(all []cases.Case) (loadtest.Dialer, error) { return callers.Evaluation(s.addr, all) }
		command := s.noopCommand()
		if name == sluice {
			command = s.sluiceCommand("--socket", socket)
		}
		if err := r.run(ctx, s, command, all); err != nil {
			return err
		}
	}
	costs, err := r.costs(ctx)
	if err != nil {
		return err
	}
	r.judgeOverhead(evaluationCost, "The EvaluationService on a Unix socket", costs, 1.25)
	return nil
}
