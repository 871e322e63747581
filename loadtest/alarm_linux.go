package loadtest

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm sleeps for microseconds without spinning. An idle Go program on Linux
// rounds its timers up to a millisecond, which would swamp the latencies being
// measured; a timerfd wakes the runtime's poller on time.
type alarm struct {
	fd   int
	file *os.File
}

func newAlarm() (*alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	return &alarm{fd: fd, file: os.NewFile(uintptr(fd), "alarm")}, nil
}

// sleep waits for d, which must be positive. Should the kernel refuse, it returns
// early: the caller goes by the clock.
func (a *alarm) sleep(d time.Duration) {
	if unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil) == nil {
		var expirations [8]byte
		_, _ = a.file.Read(expirations[:])
	}
}

func (a *alarm) close() { a.file.Close() }
