package main

import (
	"context"
	"slices"

	"github.com/sluice/sluice/loadtest/workload"
	"github.com/sluice/sluice/loadtest/workload/inprocess"
)

// texts are workloads whose bodies are all of one size, so that their costs per
// decision compare as their costs per byte do.
var texts = []string{"prose", "near-misses", "cjk", "dense", "base64", "chat", "many-detectors", "compressed"}

var textTargets = []struct {
	measure        measure
	name, baseline string
	limit          float64
}{
	{textCost, "near-misses", "prose", 2},
	{textCost, "cjk", "prose", 2},
	{textCost, "dense", "prose", 10},
	{detectorCost, "many-detectors", "chat", 2},
}

func (l *lab) measureTexts(ctx context.Context) (err error) {
	r := rig{lab: l}
	defer r.stop(&err)
	var probes []probe
	for _, name := range texts {
		w := workload.New(l.spec(name))
		all := w.Cases()
		if err := r.add(ctx, sluice, w, all); err != nil {
			return err
		}
		d, err := inprocess.New(ctx, w, all)
		if err != nil {
			return err
		}
		probes = append(probes, l.timeInProcess(d, 1))
	}
	served, err := r.costs(ctx)
	if err != nil {
		return err
	}
	direct, err := medians(ctx, l.rounds, probes...)
	if err != nil {
		return err
	}

	t := l.report.table("Sluice on 200 KiB of each kind of text", "Workload", "Server CPU", "In process", "In process, a second")
	for i, name := range texts {
		t.add(name, span(served[i]), span(direct[i]), byteCount(float64(l.spec(name).BodyBytes)/direct[i].Seconds()))
	}
	for _, target := range textTargets {
		own, baseline := slices.Index(texts, target.name), slices.Index(texts, target.baseline)
		l.report.atMost(target.measure, target.name+", server CPU", ratio(served[own], served[baseline]), target.limit, times)
		l.report.atMost(target.measure, target.name+", in process", ratio(direct[own], direct[baseline]), target.limit, times)
	}
	return nil
}
