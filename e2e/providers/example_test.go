package providers

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/pip/piptest"
)

// start runs one of the example's providers on a free port.
func start(t *testing.T, program string) (addr string, stop func()) {
	cmd := exec.Command(program, "-addr", "127.0.0.1:0")
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	stop = func() {
		_ = cmd.Process.Kill() // it may have been stopped already
		_ = cmd.Wait()
	}
	t.Cleanup(stop)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	_, addr, _ = strings.Cut(strings.TrimSpace(line), "listening on ")
	return addr, stop
}

// This replays the README: its first session with the providers up, its second with them down.
func TestChangeTicketExample(t *testing.T) {
	example, bin := e2e.Path("examples", "change-ticket"), t.TempDir()
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(example, name))
		must(t, err)
		return string(content)
	}
	build := exec.Command("go", "build", "-o", bin, "./tickets", "./rota", "./ask")
	build.Dir, build.Stderr = example, os.Stderr
	must(t, build.Run())
	tickets, stopTickets := start(t, filepath.Join(bin, "tickets"))
	rota, stopRota := start(t, filepath.Join(bin, "rota"))
	registration := piptest.File(t, strings.NewReplacer("127.0.0.1:8471", tickets, "127.0.0.1:8472", rota).Replace(read("providers.yaml")))
	s := serveDir(t, filepath.Join(example, "policy"), "--pip-config", registration, "--pip-stage-budget-ms", "30000")

	sessions := strings.Split(read("README.md"), "```console")[1:]
	if len(sessions) != 2 {
		t.Fatalf("the README has %d sessions", len(sessions))
	}
	for _, session := range sessions {
		exchanges := regexp.MustCompile(`\$ bin/ask \S+ (.*)\n(.*\n)`).FindAllStringSubmatch(session, -1)
		if len(exchanges) != strings.Count(session, "$ ") {
			t.Fatal("a command was not understood")
		}
		for _, exchange := range exchanges {
			got, err := exec.Command(filepath.Join(bin, "ask"), append([]string{s.socket}, strings.Fields(exchange[1])...)...).CombinedOutput()
			if err != nil || string(got) != exchange[2] {
				t.Errorf("%s: got %q (%v), want %q", exchange[1], got, err, exchange[2])
			}
		}
		stopTickets()
		stopRota()
	}
}
