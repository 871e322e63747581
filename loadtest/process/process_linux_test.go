package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	spentCPU    = 50 * time.Millisecond
	spentMemory = 64 << 20
)

// TestMain plays the server when the test binary is started with "play ROLE ADDR".
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "play" {
		m.Run()
		return
	}
	switch os.Args[2] {
	case "fail":
		fmt.Fprint(os.Stderr, "first words", strings.Repeat(".", 10*keptOutput), "last words")
		os.Exit(3)
	case "spend":
		spend()
		listener, err := net.Listen("tcp", os.Args[3])
		if err != nil {
			panic(err)
		}
		defer listener.Close()
	}
	time.Sleep(time.Minute)
}

func spend() {
	fmt.Println(len(bytes.Repeat([]byte{1}, spentMemory)))
	debug.FreeOSMemory()
	for usage := new(syscall.Rusage); time.Duration(usage.Utime.Nano()+usage.Stime.Nano()) < spentCPU; {
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, usage); err != nil {
			panic(err)
		}
	}
}

func play(ctx context.Context, t *testing.T, role string) (*exec.Cmd, *Process, error) {
	t.Helper()
	addr, err := FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(os.Args[0], "play", role, addr)
	p, err := Start(ctx, cmd, addr)
	return cmd, p, err
}

func TestUsageAgreesWithWhatWasSpent(t *testing.T) {
	cmd, p, err := play(t.Context(), t, "spend")
	if err != nil {
		t.Fatal(err)
	}
	usage, err := p.Usage()
	if err := errors.Join(err, p.Stop()); err != nil {
		t.Fatal(err)
	}
	if total := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(); usage.CPU < spentCPU || usage.CPU > total {
		t.Errorf("CPU is %v, want from %v to %v", usage.CPU, spentCPU, total)
	}
	if usage.RSS <= 0 || usage.PeakRSS < usage.RSS+spentMemory/2 {
		t.Errorf("got %+v, want a peak well above what is held now", usage)
	}
	if err := p.Stop(); err == nil {
		t.Error("stopping a process that has ended succeeded")
	}
}

func TestAnEarlyExitIsQuoted(t *testing.T) {
	_, _, err := play(t.Context(), t, "fail")
	for _, want := range []string{"exit status 3", "first words", "last words"} {
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 3*keptOutput {
			t.Errorf("got %v, want a short error with %q", err, want)
		}
	}
}

func TestGivingUpEndsTheProcess(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if cmd, _, err := play(ctx, t, "never listen"); !errors.Is(err, context.DeadlineExceeded) || cmd.ProcessState == nil {
		t.Errorf("got %v, and the state %v", err, cmd.ProcessState)
	}
}
