//go:build !linux

package loadtest

import "time"

// alarm sleeps on the runtime's timers. Result.LagP99 shows how well they do.
type alarm struct{}

func newAlarm() (*alarm, error) { return new(alarm), nil }

func (*alarm) sleep(d time.Duration) { time.Sleep(d) }

func (*alarm) close() {}
