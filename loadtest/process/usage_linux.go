package process

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Usage reads what the process has spent. Outside Linux it returns
// [errors.ErrUnsupported].
func (p *Process) Usage() (Usage, error) {
	pid := p.cmd.Process.Pid
	// This is the clock that clock_getcpuclockid(3) names. /proc counts only in
	// ticks of 10 ms.
	const schedulerClock = 2
	var cpu unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &cpu); err != nil {
		return Usage{}, os.NewSyscallError("clock_gettime", err)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return Usage{}, err
	}
	usage := Usage{CPU: time.Duration(cpu.Nano())}
	if usage.RSS, err = statusBytes(string(status), "VmRSS"); err != nil {
		return Usage{}, err
	}
	usage.PeakRSS, err = statusBytes(string(status), "VmHWM")
	return usage, err
}

func statusBytes(status, key string) (int64, error) {
	_, value, _ := strings.Cut(status, "\n"+key+":")
	var kibibytes int64
	if _, err := fmt.Sscan(value, &kibibytes); err != nil {
		return 0, fmt.Errorf("the process's status has no %s: %w", key, err)
	}
	return kibibytes << 10, nil
}

// dieWithParent leaves no server behind even if this process is killed.
func dieWithParent(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}
