package pip

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice/sluice/pip/piptest"
)

const (
	plainGRPC = `type: grpc, endpoint: {url: "http://localhost:1"}`
	plainHTTP = `type: http, endpoint: {url: "http://localhost:1"}`
)

func expectError(t *testing.T, file, want string) {
	t.Helper()
	_, err := Open(Config{File: file})
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestMistakesNameTheProviderAndTheKey(t *testing.T) {
	at := func(kind, endpoint string) string { return closed + "type: " + kind + ", endpoint: {" + endpoint + "}" }
	key := func(entry string) string {
		return at("http", `url: "http://localhost/{k}"`) + ", request: {keys: {k: {" + entry + "}}}"
	}
	auth := func(entry string) string { return at("http", `url: "https://h", auth: {`+entry+"}") }
	readable := piptest.File(t, "hunter2")
	must(t, os.Chmod(readable, 0o640))
	for _, c := range [][2]string{
		{"name: p, context: d, " + plainGRPC, `an item of "providers" has no "on_failure"`},
		{"name: p, on_failure: degrade, context: request, " + plainGRPC, `"context" cannot be "request"`},
		{"name: p, on_failure: degrade, context: drawings, " + plainGRPC, `"context" contains "raw"`},
		{"name: p, on_failure: degrade, context: Big, " + plainGRPC, `"context" is not well formed`},
		{closed + "max_in_flight: 3, " + plainGRPC, `unknown key "max_in_flight"`},
		{closed + "applies_to: [], " + plainGRPC, `"applies_to" has 0 entries`},
		{closed + "applies_to: , " + plainGRPC, `"applies_to" has 0 entries`},
		{closed + "applies_to: [a b], " + plainGRPC, `an item of "applies_to" is not well formed`},
		{closed + `hosts: ["https://h"], ` + plainGRPC, `an item of "hosts" is not well formed`},
		{closed + "timeout_ms: 251, " + plainGRPC, `"timeout_ms" is over the stage budget of 250 ms`},
		{closed + "timeout_ms: 0, " + plainGRPC, `"timeout_ms"`},
		{closed + "cache: {ttl: 30}, " + plainGRPC, `"ttl" must be a time with its unit`},
		{closed + "cache: {ttl: 1s, max_entries: 0}, " + plainGRPC, `"max_entries"`},
		{closed + "response: {}, " + plainGRPC, `"response" is not for a grpc provider`},
		{at("grpc", `url: "https://h"`), `"endpoint" has no "tls"`},
		{at("grpc", `url: "http://example.org"`), `"url" is plain http to another machine`},
		{at("grpc", `url: "http://localhost/x"`), `the "url" of a grpc provider has a path`},
		{at("grpc", `url: "http://localhost", peer_uid: 1`), `"peer_uid" is not for a network URL`},
		{at("grpc", `url: "unix://a/b"`), `"url" does not hold a plain absolute path`},
		{at("grpc", `url: "unix:///a/../b"`), `"url" does not hold a plain absolute path`},
		{at("grpc", `url: "unix://`+piptest.Dir(t)+`/none"`), `"url": /tmp/`},
		{at("http", `url: "https://u:hunter2@h"`), `"url" holds a user or password`},
		{at("http", `url: "https://u:hunter2@{k}/"`), `"url" is not an http or https URL`},
		{at("http", `url: "https://h:99999"`), `"url" is not an http or https URL`},
		{at("http", `url: "https://h/#x"`), `"url" holds a #`},
		{at("http", `url: "https://h/a/../b"`), `"url" has a . or .. segment`},
		{at("http", `url: "https://h/?q={k}&key=hunter2"`), `"url" has a brace`},
		{at("http", `url: "https://h/{k}"`), `{k} is not in "keys"`},
		{at("http", `url: "http://localhost", tls: {}`), `"tls" is not for a plain http URL`},
		{at("http", fmt.Sprintf(`url: "https://h", tls: {ca_file: %q}`, readable)), `"ca_file" holds no PEM certificate`},
		{at("http", fmt.Sprintf(`url: "https://h", tls: {client_cert_file: %q}`, readable)), `"tls" has no "client_key_file"`},
		{auth(""), `"auth" needs exactly one`},
		{auth("bearer_token_file: hunter2"), `"bearer_token_file" cannot be opened`},
		{auth("bearer_token_file: " + readable), `"bearer_token_file" is open to other users (mode 0640)`},
		{auth("bearer_token_file: " + piptest.File(t, strings.Repeat("hunter2", 1200))), `"bearer_token_file" is larger than 8 KiB`},
		{auth("basic_auth_file: " + piptest.File(t, "u:hunter2")), `"basic_auth_file" must have a user`},
		{key(`from: tool`), `"k" has no "pattern"`},
		{key(`from: tol, pattern: ^a$`), `"from" cannot be "tol"`},
		{key(`from: args., pattern: ^a$`), `"from" cannot be "args."`},
		{key(`from: tool, pattern: a`), `"pattern" must begin with ^`},
		{key(`from: tool, pattern: "^a)|(b$"`), `"pattern": `},
		{closed + plainHTTP + ", request: {keys: {k: {from: tool, pattern: ^a$}}}", `"k" in "keys" is never used`},
		{closed + plainHTTP + `, request: {query: {q: "a{k}"}}`, `the value of "q" must be a lone {key}`},
		{closed + plainHTTP + ", response: {must_match: {a: b}}", `the value of "a" must be a lone {key}`},
		{closed + plainHTTP + ", response: {keep: []}", `"keep" names no claim`},
		{closed + plainHTTP + ", response: {keep: [a, a]}", `"keep" lists "a" twice`},
		{closed + plainHTTP + ", response: {keep: [_meta]}", `the claim "_meta" in "keep" is not well formed`},
		{closed + plainHTTP + ", response: {keep: {a: b/c}}", `"b/c" is not a field reference`},
	} {
		expectError(t, piptest.Registration(t, c[0]), `provider "p": `+c[1])
	}
}

func TestMistakesInTheFileAsAWhole(t *testing.T) {
	entry := closed + plainGRPC
	expectError(t, piptest.Registration(t, entry, entry), `another provider has this "context"`)
	expectError(t, piptest.Registration(t, slices.Repeat([]string{entry}, 17)...), `"providers" has 17 entries`)
	expectError(t, piptest.File(t, "# nothing\n"), "the file is empty")
	expectError(t, piptest.File(t, "providers: []"), `"providers" has 0 entries`)
	expectError(t, piptest.File(t, "providers: [{"+entry+"}]\n---\nproviders: []"), "a second document")
	expectError(t, piptest.File(t, strings.Repeat("#", 64<<10+1)), "is larger than 64 KiB")

	writable := piptest.Registration(t, entry)
	must(t, os.Chmod(writable, 0o664))
	expectError(t, writable, "is writable by other users")
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	expectError(t, pipe, "is not a regular file")
}

func FuzzRegistration(f *testing.F) {
	example, err := os.ReadFile("../examples/change-ticket/providers.yaml")
	must(f, err)
	f.Add(string(example))
	f.Add("providers: [{" + closed + piptest.HTTPEntry("http://localhost", "body_json.a.b") + "}]")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "_file") || strings.Contains(text, "unix") {
			return // these would look at this machine's files
		}
		stage, err := Open(Config{File: piptest.File(t, text)})
		if (stage == nil) == (err == nil) {
			t.Fatalf("got %v and %v", stage, err)
		}
		if err == nil { // whatever loads can frame a question, which Begin does not send
			new(Enrichment).Begin(stage, &Subject{Tool: "deploy"}, arguments{})
		}
	})
}
