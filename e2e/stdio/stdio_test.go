package stdio_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/audit/audittest"
)

func TestMain(m *testing.M) {
	if mode := os.Getenv(serverMode); mode != "" {
		serve(mode)
		return
	}
	e2e.Main(m)
}

const policy = `
apiVersion: sluice/v1
kind: Server
metadata: {name: files}
spec: {kind: mcp}
---
apiVersion: sluice/v1
kind: ToolPolicy
metadata: {name: desktop}
spec:
  definition: |
    permit (principal, action == Action::"tools/call", resource in Server::"files")
    when { ["read", "env", "flood", "crash"].contains(resource.name) };

    @id("ask") @approval("role:admin")
    permit (principal, action, resource == Tool::"files/deploy");

    permit (principal == Agent::"lab/janitor@3", action, resource == Tool::"files/wipe")
    when { principal.act == "kim" && principal.run == "night" };
`

// home is the directories that sessions share.
type home struct {
	t                    *testing.T
	bundle, audit, state string
}

func newHome(t *testing.T) home {
	t.Parallel()
	return home{t, e2e.Files(t, map[string]string{"policy.yaml": policy}), t.TempDir(), filepath.Join(t.TempDir(), "state")}
}

func (h home) flags() []string {
	return []string{"--bundle-path", h.bundle, "--unsigned", "--audit-log-dir", h.audit, "--state-dir", h.state}
}

// session is the client's end of a sluice mcp.
type session struct {
	t      *testing.T
	in     io.WriteCloser
	out    *bufio.Reader
	signal func(os.Signal) error
	// wait returns the exit status and what was logged.
	wait func() (int, string)
}

func (h home) start(mode string, flags ...string) session {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	cmd := e2e.Command(ctx, slices.Concat([]string{"mcp", "--server", "files"}, h.flags(), flags, []string{"--", os.Args[0]})...)
	var log strings.Builder
	cmd.Env, cmd.Stderr = append(cmd.Env, serverMode+"="+mode, "SLUICE_TOKEN=secret", "APF_ANY=secret"), &log
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	s := session{h.t, in, bufio.NewReader(out), cmd.Process.Signal, func() (int, string) {
		_ = cmd.Wait() // ProcessState tells
		return cmd.ProcessState.ExitCode(), log.String()
	}}
	h.t.Cleanup(func() {
		defer cancel()
		in.Close()
		if _, log := s.wait(); h.t.Failed() || strings.Contains(log, "DATA RACE") {
			h.t.Error(log)
		}
	})
	return s
}

func (s session) send(line string) {
	s.t.Helper()
	if _, err := io.WriteString(s.in, line+"\n"); err != nil {
		s.t.Fatal(err)
	}
}

// expect returns the next line, which must be JSON and hold each part.
func (s session) expect(parts ...string) string {
	s.t.Helper()
	line, err := s.out.ReadString('\n')
	if !json.Valid([]byte(line)) || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
		s.t.Fatalf("got %.400q, %v; want %q", line, err, parts)
	}
	return line
}

func (s session) ask(line string, parts ...string) string {
	s.t.Helper()
	s.send(line)
	return s.expect(parts...)
}

func call(id, tool string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"` + tool + `","_meta":{"progressToken":"p"}}}`
}

const (
	ping = `{"id":0,"method":"ping"}`
	list = `{"id":1,"method":"tools/list"}`
)

func TestMessagesAreDecided(t *testing.T) {
	s := newHome(t).start("plain")
	s.ask("\uFEFF"+list+"\r\n", `[{"name":"read"},{"name":"deploy"}]`)
	s.ask(call(`"7"`, "wipe"), `"id":"7"`, `"isError":true`, "no policy permits it")
	s.ask(`{"id":8,"method":"resources/read"}`, `"id":8`, `"code":-31403`)
	s.ask(`[`+call("9", "wipe")+`]`, `"id":null`, `"code":-32600`)
	s.ask(`wipe`, `"id":null`, `"code":-32600`)
	s.send(`{"method":"tools/call","params":{"name":"wipe"}}`)
	s.send(`{"id":"asked","result":{}}`)
	if seen := s.ask(call("10", "read"), `"id":10`, "asked"); strings.Contains(seen, "wipe") || strings.Contains(seen, "resources") {
		t.Errorf("the server saw %s", seen)
	}
	if seen := s.ask("{\"id\":0,\"method\":\"ping\",\"x\":\r" + call("11", "wipe") + "\r}"); strings.Contains(seen, `\r`) {
		t.Errorf("a server could split %s", seen)
	}
	if env := s.ask(call("12", "env"), serverMode); strings.Contains(env, "SLUICE_TOKEN") || strings.Contains(env, "APF_") {
		t.Error("sluice's variables reached the server")
	}
	s.ask(`{"id":13,"method":"ping","x":"`+strings.Repeat("a ", 3<<20)+`"}`, `"id":13,"result"`)
}

func TestFlagsNameTheRun(t *testing.T) {
	s := newHome(t).start("plain", "--namespace", "lab", "--agent", "janitor", "--version", "3", "--act", "kim", "--run", "night")
	s.ask(call("1", "wipe"), "seen")
}

func TestLongLines(t *testing.T) {
	s := newHome(t).start("plain", "--max-body", "2KiB")
	s.ask(`{"id":1,"method":"ping","x":"`+strings.Repeat("a", 200<<10)+`"}`, `"id":1`, "exceeds")
	s.ask(call("2", "flood"), `"id":2`, "too large")
	s.ask(ping, `"id":0,"result"`)
}

func TestApproval(t *testing.T) {
	h := newHome(t)
	api := e2e.Start(t, e2e.Command(t.Context(), append([]string{"serve"}, h.flags()...)...))
	token := strings.TrimSpace(e2e.Run(t, "token", "person", "--state-dir", h.state, "--user", "ann", "--role", "admin").Stdout)
	approvals := func(args ...string) e2e.Result {
		return e2e.Run(t, append([]string{"approvals", "--url", "http://" + api.Addr("http"), "--token", token}, args...)...)
	}
	s := h.start("plain")
	answer := func() string {
		for {
			if line := s.expect(); !strings.Contains(line, "waiting for") {
				return line
			}
		}
	}
	hold := func(id string) string {
		s.ask(strings.Replace(call(id, "deploy"), `"_meta"`, `"arguments":{"n":`+id+`},"_meta"`, 1), `"progress":0`, "waiting for")
		var pending []struct{ ID string }
		if result := approvals("list", "--json"); json.Unmarshal([]byte(result.Stdout), &pending) != nil || len(pending) != 1 {
			t.Fatalf("pending: %+v", result)
		}
		return pending[0].ID
	}

	approvals("reject", hold("1"))
	if got := answer(); !strings.Contains(got, `"isError":true`) || !strings.Contains(got, "rejected") {
		t.Errorf("a rejected call got %s", got)
	}

	id := hold("2")
	s.send(`{"method":"notifications/cancelled","params":{"requestId":2}}`)
	e2e.Eventually(t, "the cancellation", func() bool { return !strings.Contains(approvals("list", "--json").Stdout, id) })
	if result := approvals("approve", id); result.Status == 0 {
		t.Errorf("a cancelled call was approved: %+v", result)
	}

	id = hold("3")
	s.send(`{"method":"notifications/cancelled","params":{"requestId":"3"}}`)
	s.send(ping)
	if got := answer(); !strings.Contains(got, `"id":0,"result"`) || strings.Contains(got, "deploy") {
		t.Errorf("while a call is held, a ping got %s", got)
	}
	approvals("approve", id)
	if got := answer(); !strings.Contains(got, "notifications/progress") || strings.Contains(got, `"progress":0`) {
		t.Errorf("the server's progress came as %s", got)
	}
	if seen := s.expect(`"id":3,"result"`); strings.Count(seen, "deploy") != 1 {
		t.Errorf("the server saw %s", seen)
	}

	id = hold("4")
	s.in.Close()
	if status, _ := s.wait(); status != 0 || approvals("approve", id).Status == 0 {
		t.Errorf("hanging up gave status %d, or left the call open", status)
	}
}

func TestSwapIsAnnounced(t *testing.T) {
	h := newHome(t)
	greeted, subscribed := h.start("plain"), h.start("plain")
	greeted.ask(`{"id":1,"method":"initialize"}`, `"listChanged":true`)
	greeted.send(`{"method":"notifications/initialized"}`)
	greeted.ask(ping)
	subscribed.send(`{"id":"s","method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true}}}`)
	subscribed.ask(ping)
	next := filepath.Join(e2e.Files(t, map[string]string{"next": strings.Replace(policy, `"read"`, `"wipe"`, 1)}), "next")
	if err := os.Rename(next, filepath.Join(h.bundle, "policy.yaml")); err != nil {
		t.Fatal(err)
	}
	greeted.expect("notifications/tools/list_changed")
	subscribed.expect("notifications/tools/list_changed", `subscriptionId":"s"`)
	greeted.ask(list, `[{"name":"wipe"},{"name":"deploy"}]`)
}

func TestSessionsShareAnAuditDirectory(t *testing.T) {
	h := newHome(t)
	var sessions []session
	for i := range 3 {
		sessions = append(sessions, h.start("plain", "--run", fmt.Sprint("run-", i)))
	}
	for _, s := range sessions {
		s.ask(call("1", "wipe"), "isError")
	}
	found := e2e.Run(t, "audit", "--audit-log-dir", h.audit, "--tool", "wipe", "--decision", "deny", "--json").Stdout
	for i := range sessions {
		if strings.Count(found, "\n") != len(sessions) || !strings.Contains(found, fmt.Sprint("run-", i)) {
			t.Fatalf("sluice audit found:\n%s", found)
		}
	}
	audittest.ReadDir(t, h.audit) // which holds every record to the schema
}

func TestRotatedRecordsAreFound(t *testing.T) {
	const calls = 200
	h := newHome(t)
	s := h.start("plain", "--audit-rotate-size", "64KiB")
	for range calls {
		s.ask(call("1", "wipe"), "isError")
	}
	e2e.Eventually(t, "every record to be found", func() bool {
		rotated, _ := filepath.Glob(filepath.Join(h.audit, "*.zst"))
		return len(rotated) > 0 && strings.Count(e2e.Run(t, "audit", "--audit-log-dir", h.audit, "--tool", "wipe", "--json").Stdout, "\n") == calls
	})
}

func TestEndings(t *testing.T) {
	hangUp := func(s session) { s.in.Close() }
	for name, c := range map[string]struct {
		mode   string
		end    func(session)
		status int
		log    string
	}{
		"the client hangs up": {"plain", hangUp, 0, "end of input"},
		"a stubborn server":   {"stubborn", hangUp, 0, "end of input\nignoring SIGTERM"},
		"a signal":            {"plain", func(s session) { _ = s.signal(syscall.SIGTERM) }, 0, "end of input"},
		"the server exits":    {"plain", func(s session) { s.ask(call("1", "crash"), `"id":1`) }, 1, "exit status 3"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newHome(t).start(c.mode)
			s.ask(ping)
			c.end(s)
			status, log := s.wait()
			if status != c.status || !strings.Contains(log, c.log) || !strings.Contains(log, "a banner") || !strings.Contains(log, "a log line") {
				t.Errorf("status %d, after:\n%s", status, log)
			}
		})
	}
}

func TestMistakes(t *testing.T) {
	h := newHome(t)
	for want, args := range map[string][]string{
		`no MCP Server named "file"`: {"--server", "file", "--", "true"},
		"start the MCP server":       {"--server", "files", "--", filepath.Join(h.bundle, "absent")},
		"<command>":                  {"--server", "files"},
	} {
		if got := e2e.Run(t, slices.Concat([]string{"mcp"}, h.flags(), args)...); got.Status == 0 || got.Stdout != "" || !strings.Contains(got.Stderr, want) {
			t.Errorf("%q gave %+v", args, got)
		}
	}
}
