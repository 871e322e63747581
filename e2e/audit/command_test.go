package audit

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/audit/audittest"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serveArgs(dir string, flags ...string) []string {
	return slices.Concat([]string{"serve", "--audit-log-dir", dir, "--bundle-path", e2e.Path("examples", "starter"), "--unsigned"}, e2e.InsecureMiddleware, flags)
}

func serve(t *testing.T, dir string, flags ...string) (*e2e.Server, *grpc.ClientConn) {
	t.Helper()
	server := e2e.Start(t, e2e.Command(t.Context(), serveArgs(dir, flags...)...))
	return server, server.Dial(t, "middleware")
}

func toolCall(name, arguments string) cases.Request {
	return cases.Request{Body: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":%s}}`, name, arguments)}
}

var allowedCall = toolCall("read_file", `{}`)

// send makes a request from the sandbox that has the id box-1 and the name builder.
func send(ctx context.Context, conn *grpc.ClientConn, id string, request cases.Request) (*pb.HttpRequestResult, error) {
	evaluation, err := request.Evaluation("box-1", id)
	if err != nil {
		return nil, err
	}
	evaluation.Context.Sandbox = "builder"
	return pb.NewSupervisorMiddlewareClient(conn).EvaluateHttpRequest(ctx, evaluation)
}

func mustSend(t *testing.T, conn *grpc.ClientConn, id string, request cases.Request) *pb.HttpRequestResult {
	t.Helper()
	result, err := send(t.Context(), conn, id, request)
	must(t, err)
	return result
}

func search(t *testing.T, dir string, flags ...string) string {
	t.Helper()
	result := e2e.Run(t, append([]string{"audit", "--audit-log-dir", dir}, flags...)...)
	if result.Status != 0 || result.Stdout != "" && result.Stderr != "" {
		t.Fatalf("audit %q exits with %d: %s", flags, result.Status, result.Stderr)
	}
	return result.Stdout
}

var correlationID = regexp.MustCompile(`"correlation_id":"(rq[^"]*)"`)

// requestIDs returns the ids of this package's requests in JSON lines.
func requestIDs(lines string) (ids []string) {
	for _, found := range correlationID.FindAllStringSubmatch(lines, -1) {
		ids = append(ids, found[1])
	}
	return ids
}

func TestWhyWasMyAgentRefused(t *testing.T) {
	dir := t.TempDir()
	_, conn := serve(t, dir, "--audit-rotate-size", "64KiB")
	mustSend(t, conn, "rq-outside", toolCall("write_file", `{"path":"/etc/hosts"}`))
	for i := range 200 {
		mustSend(t, conn, fmt.Sprint("rq", i), allowedCall)
	}
	mustSend(t, conn, "rq-escape", toolCall(`x\u001b[2J\u009b\n`, `{}`))
	e2e.Eventually(t, "compression", func() bool {
		compressed, _ := filepath.Glob(filepath.Join(dir, "*.jsonl.zst"))
		return len(compressed) > 0
	})

	table := search(t, dir, "--sandbox", "builder", "--decision", "deny")
	why := regexp.MustCompile(`builder +deny +write_file +write_only_in_workspace +tools/stay-in-workspace \[tools/stay-in-workspace\]\n`)
	if !why.MatchString(table) || strings.Count(table, "\n") != 3 || strings.ContainsAny(table, "\x1b\u009b") {
		t.Errorf("%q", table)
	}
	for flags, want := range map[string]string{
		"--sandbox box-1 --limit 2":                   "rq199 rq-escape",
		"--tool write_file --since 1d":                "rq-outside",
		"--rule stay-in-workspace":                    "rq-outside",
		"--id rq17 --until 2999-01-01T00:00:00+01:00": "rq17",
		"--until 1h": "",
	} {
		if got := requestIDs(search(t, dir, strings.Fields("--json "+flags)...)); strings.Join(got, " ") != want {
			t.Errorf("%s found %v", flags, got)
		}
	}
	own := slices.Collect(audittest.Lines(t, dir))
	if got := search(t, dir, "--json", "--id", "rq-outside"); !slices.ContainsFunc(own, func(line []byte) bool { return string(line) == got }) {
		t.Errorf("%s is not a line of the log", got)
	}
}

func TestFollowAcrossRotation(t *testing.T) {
	dir := t.TempDir()
	_, conn := serve(t, dir, "--audit-rotate-size", "64KiB")
	follow := e2e.Command(t.Context(), "audit", "--audit-log-dir", dir, "--follow", "--json", "--decision", "allow")
	stdout, err := follow.StdoutPipe()
	must(t, err)
	must(t, follow.Start())
	lines := bufio.NewScanner(stdout)
	for round := range 3 {
		for i := range 150 {
			mustSend(t, conn, fmt.Sprint("rq", round, "-", i), allowedCall)
		}
		for i := range 150 {
			if want := fmt.Sprint("rq", round, "-", i); !lines.Scan() || !slices.Equal(requestIDs(lines.Text()), []string{want}) {
				t.Fatalf("got %s, want %s", lines.Text(), want)
			}
		}
	}
	must(t, follow.Process.Signal(os.Interrupt))
	if lines.Scan() {
		t.Errorf("then %s", lines.Text())
	}
	must(t, follow.Wait())
}

func TestBadUsage(t *testing.T) {
	dir := t.TempDir()
	serve(t, dir)
	for want, args := range map[string][]string{
		"another server is writing": serveArgs(dir),
		"at least 64KiB":            serveArgs(t.TempDir(), "--audit-rotate-size", "256"),
		"give a unit":               serveArgs(t.TempDir(), "--audit-retain-size", "50"),
		"not an age":                serveArgs(t.TempDir(), "--audit-retain-age", "90"),
		"from 1ms to 1m":            serveArgs(t.TempDir(), "--audit-sync-interval", "0s"),
		"no such file":              {"audit", "--audit-log-dir", filepath.Join(dir, "absent")},
		"neither a time":            {"audit", "--audit-log-dir", dir, "--since", "yesterday"},
		"before --since":            {"audit", "--audit-log-dir", dir, "--since", "1h", "--until", "2h"},
		"must be one of":            {"audit", "--audit-log-dir", dir, "--decision", "denied"},
	} {
		if result := e2e.Run(t, args...); result.Status != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%q exits with %d: %s", args, result.Status, result.Stderr)
		}
	}
}

func TestNothingOfARequestsContentLeaks(t *testing.T) {
	// Every value that must not get out holds the word, which also outlives coercion.
	const word = "canary"
	key := "ghp_" + strings.Repeat(word, 6)
	requests := []cases.Request{
		toolCall("read_file", `{"canary":"canary"}`),
		toolCall("write_file", `{"path":"/canary"}`),
		toolCall("write_file", `{"path":{"canary":"canary"}}`), // a type error in a forbid
		toolCall("write_file", `{"path":"/workspace/a","PATH":"canary"}`),
		toolCall("write_file", `{"canary":1,"canary":2}`),
		toolCall("post_message", `{"channel":"dev","text":"`+key+`"}`),
		toolCall("read_file", `{"to":"canary@canary.example"}`), // redacted
		toolCall(key, `{}`),
		{Body: []byte(`{"method":"tools/call","canary":canary`)},
		{Body: []byte(strings.Repeat(`{"canary":`, 600))},
		{Body: []byte(strings.Repeat("canary ", 100_000))},
		{Body: []byte(word), Headers: []cases.Header{{Name: "content-encoding", Value: "gzip"}}},
		{Body: []byte(`{}`), Headers: []cases.Header{{Name: "content-encoding", Value: word}}},
		{Body: []byte(`{}`), Headers: []cases.Header{{Name: "content-type", Value: "application/json; charset=" + word}}},
		{URL: "https://web.example/hook/" + key},
	}
	dir := t.TempDir()
	server, conn := serve(t, dir)
	for i, request := range requests {
		if request.URL == "" {
			request.URL = cases.DefaultURL
		}
		request.URL += "?canary=%63anary+canary"
		request.Headers = append(request.Headers, cases.Header{Name: "x-api-key", Value: word})
		mustSend(t, conn, fmt.Sprint("rq", i), request)
	}
	mustSend(t, conn, key, allowedCall)
	_, metrics := server.Get(t, "/metrics")
	server.Stop(syscall.SIGTERM)

	audittest.ReadDir(t, dir)
	records := search(t, dir, "--json", "--sandbox", "builder")
	if strings.Count(records, "\n") != len(requests)+1 || !strings.Contains(metrics, "secret_in_request") {
		t.Errorf("records or metrics are missing:\n%s\n%s", records, metrics)
	}
	for line := range strings.Lines(search(t, dir, "--json") + server.Log() + metrics) {
		if strings.Contains(line, word[1:]) {
			t.Errorf("leaked: %s", line)
		}
	}
}
