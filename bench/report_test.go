package main

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTargetsAreJudgedAndGrouped(t *testing.T) {
	var r report
	r.atMost(againstNoop, "small", 1.25, 1.25, times)
	r.atLeast(againstPlain, "small", 4.9, 5, times)
	r.atMost(againstNoop, "wide", 1.3, 1.25, times)
	var got []string
	for _, row := range r.targets().rows[1:] {
		got = append(got, strings.Join(row[1:], "; "))
	}
	want := []string{"small; 1.25×; at most 1.25×; met", "wide; 1.3×; at most 1.25×; **missed**", "small; 4.9×; at least 5×; **missed**"}
	if !slices.Equal(got, want) || r.targets().title != "Targets: 1 of 3 met" {
		t.Errorf("%s: %q, want %q", r.targets().title, got, want)
	}
}

func TestBestPeerIsTheCheapestThatDoesTheWholeJob(t *testing.T) {
	if best := (serverCosts{sluice: 2, noop: 1, plainPeer: 9, opaPeer: 5}).bestPeer(); best != opaPeer {
		t.Errorf("best peer is %q", best)
	}
	if best := (serverCosts{sluice: 2, noop: 1}).bestPeer(); best != "" {
		t.Errorf("best of no peers is %q", best)
	}
}

func TestMediansInterleaveTheirProbes(t *testing.T) {
	readings := []time.Duration{5, 10, 900, 30, 1, 20}
	next := func(context.Context) (time.Duration, error) {
		reading := readings[0]
		readings = readings[1:]
		return reading, nil
	}
	if got, err := medians(t.Context(), 3, next, next); err != nil || !slices.Equal(got, []time.Duration{5, 20}) {
		t.Errorf("medians are %v (%v)", got, err)
	}
}

func TestFiguresAreReadable(t *testing.T) {
	got := []string{span(23456), span(1500 * time.Millisecond), byteCount(200 << 20), figure(43210.9), figure(0.01234), figure(0)}
	if want := []string{"23.5 µs", "1.5 s", "200 MiB", "43200", "0.0123", "0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
