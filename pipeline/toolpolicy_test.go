package pipeline

import (
	"fmt"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/compile"
)

func toolPolicy(appliesTo, definition string) string {
	return fmt.Sprintf("{apiVersion: sluice/v1, kind: ToolPolicy, metadata: {name: %q}, spec: {applies_to: {%s}, definition: %q}}", appliesTo+definition, appliesTo, definition)
}

func toolBundle(t testing.TB, policies ...string) *compile.Snapshot {
	t.Helper()
	for name, spec := range map[string]string{
		"api": "kind: http, url: https://api.example", "tickets": "kind: http, url: https://tickets.example",
		"github": "kind: http, url: https://github.example", "web": "kind: web", "local": "kind: mcp",
		"filesystem": "kind: mcp, url: https://api.example/Files/", "stripe": "kind: mcp, url: 'http://127.0.0.1:81/mcp'",
		"claude": "kind: model, api: anthropic, url: https://claude.example", "gpt": "kind: model, api: openai, url: https://gpt.example",
	} {
		policies = append(policies, fmt.Sprintf("{apiVersion: sluice/v1, kind: Server, metadata: {name: %s}, spec: {%s}}", name, spec))
	}
	return bundleOf(t, policies...)
}

var tuesdayAtOne = time.Date(2027, 1, 5, 13, 0, 0, 0, time.UTC)

// asked makes a request of Ada's run from "METHOD URL [BODY]".
func asked(t testing.TB, line string) *Request {
	t.Helper()
	words := append(strings.SplitN(line, " ", 3), "")
	address, err := url.Parse(words[1])
	if err != nil {
		t.Fatal(err)
	}
	port, _ := strconv.Atoi(address.Port())
	return &Request{
		SandboxID: "run-1", Run: Run{Namespace: "lab", Agent: "builder", Version: 3, Act: "user:ada"}, Time: tuesdayAtOne,
		Method: words[0], Scheme: address.Scheme, Host: address.Hostname(), Port: uint32(port), Path: address.EscapedPath(), Query: address.RawQuery,
		Body: []byte(words[2]),
	}
}

func files(tool, arguments string) string {
	return "POST https://api.example/files " + string(toolCall(tool, arguments))
}

func offering(tool string) string {
	return `POST https://claude.example/v1/messages {"tools":[{"type":"` + tool + `_20250825","name":"t","max_uses":9}]}`
}

// outcome is "allow", "removed TOOL" or a denial's reason.
func outcome(t *testing.T, snapshot *compile.Snapshot, request *Request) string {
	decision := new(Decider).Decide(t.Context(), snapshot, request)
	switch {
	case !decision.Allowed:
		return decision.Reason
	case decision.HasBody:
		return "removed " + strings.Join(decision.Removed, " ")
	}
	return "allow"
}

const permitAll = "permit (principal, action, resource);\n"

func TestToolPolicies(t *testing.T) {
	when := func(condition string) string {
		return "permit (principal, action, resource) when { " + condition + " };"
	}
	forbidWhen := func(condition string) string {
		return permitAll + `@id("f") forbid (principal, action, resource) when { ` + condition + " };"
	}
	numbers := "[" + strings.Repeat("0,", 64) + "7]"
	for definition, wants := range map[string]map[string]string{
		`permit (principal, action == Action::"http", resource in Server::"api") when { ["GET", "HEAD", "OPTIONS"].contains(resource.method) };`: {
			"get https://api.example/x": "allow", "POST https://api.example/x": noPermit, "GET https://api.example:8443/x": noPermit,
		},
		`permit (principal, action == Action::"tools/call", resource in Server::"filesystem") when { ["read_text_file", "search_files"].contains(resource.name) };`: {
			files("read_text_file", "{}"): "allow", files("write_file", "{}"): noPermit,
		},
		permitAll + `@id("fs-under-work") @reason("files outside /work are off limits")
		forbid (principal, action == Action::"tools/call", resource in Server::"filesystem") when { context.args has path && !(context.args.path like "/work/*") };`: {
			files("t", `{"path":"/work/a"}`): "allow", files("t", `{}`): "allow",
			files("t", `{"path":"/etc"}`): "files outside /work are off limits (fs-under-work)", files("t", `{"Path":"/etc"}`): "fs-under-work: evaluation error",
		},
		`permit (principal, action == Action::"http", resource in Server::"tickets") when { resource.path like "/projects/OPS/*" };`: {
			"PUT https://tickets.example/projects/OPS/1": "allow", "PUT https://tickets.example/projects/HR/1": noPermit,
			"PUT https://tickets.example/projects/OPS/..%2FHR/1": noPermit,
		},
		forbidWhen(`context.query like "*key=*" || context.query like "*token=*"`): {
			"GET https://api.example/?q=1": "allow", "GET https://api.example/?%6Bey=1": "forbidden by f", files("t", "{}"): "allow",
		},
		forbidWhen("context.weekday > 5 || context.hour < 12 || context.hour >= 21"):              {files("t", "{}"): "allow"},
		forbidWhen("context.weekday > 5 || context.hour < 14 || context.hour >= 21"):              {files("t", "{}"): "forbidden by f"},
		forbidWhen(`!(["GET", "HEAD"].contains(resource.method)) && principal.act != "user:ada"`): {"POST https://github.example/": "allow"},
		forbidWhen(`!(["GET", "HEAD"].contains(resource.method)) && principal.act != "user:bo"`): {
			"GET https://github.example/": "allow", "POST https://github.example/": "forbidden by f",
		},
		permitAll + `@reason("stripe is off") forbid (principal, action, resource in Server::"stripe");`: {
			files("t", "{}"): "allow", `POST http://127.0.0.1:81/mcp {"method":"ping"}`: "allow",
			"POST http://127.0.0.1:81/mcp " + string(toolCall("t", "{}")): "stripe is off (policy1)",
			`POST http://127.0.0.1:81/mcp {"method":"prompts/get"}`:       "stripe is off (policy1)",
		},
		`permit (principal, action == Action::"model/server_tool", resource) when { ["web_search", "code_execution"].contains(resource.tool) };
		forbid (principal, action == Action::"model/server_tool", resource) when { resource.tool like "code_*" };`: {
			offering("web_search"): "allow", offering("code_execution"): "removed code_execution", offering("web_fetch"): "removed web_fetch",
			`POST https://claude.example/v1/messages {"tools":[],"Tools":[]}`: fixedReasons[UnreadableBody],
			`POST https://claude.example/v1/messages {"tools":[],}`:           fixedReasons[UnreadableBody],
			"GET https://claude.example/v1/models":                            "allow",
		},
		`permit (principal, action == Action::"http", resource in Server::"web") when { resource.host == "docs.example" || resource.host like "*.docs.example" };`: {
			"GET https://go.docs.example/": "allow", "GET https://docs.example.org/": noPermit,
		},

		when(`resource == ServerTool::"anthropic/web_search" && resource.api == "anthropic" && context.args.max_uses < 5`): {offering("web_search"): "removed web_search"},
		"@approval " + permitAll: {
			offering("web_search"): "removed web_search",
			`POST https://gpt.example/v1/chat/completions {"model":"gpt-4o-search-preview"}`: noPermit,
		},
		when(`principal == Agent::"lab/builder@3" && principal.namespace == "lab" && principal.agent == "builder" && principal.version == 3
			&& principal.run == "run-1" && principal.worker == "run-1-0" && context.phase == "call" && context.time == 1799154000
			&& resource == Tool::"filesystem/t" && resource.server == "filesystem" && Server::"web".kind == "http" && !(resource has host)
			&& (if context.hour > 0 then resource else principal).name == "t" && Tool::"filesystem/t" in [Server::"filesystem"]`): {
			files("t", "{}"): "allow", files("u", "{}"): noPermit,
		},
		`permit (principal, action, resource == Url::"api.example/filesx");`: {"GET https://api.example/filesx": "allow", "GET https://api.example/a%2F..%2Ffiles": noPermit},
		`permit (principal, action == Action::"resources/read", resource == Server::"filesystem") when { resource.kind == "mcp" };
		permit (principal, action == Action::"http", resource is Url);`: {
			`POST https://api.example/files/x {"method":"resources/read"}`: "allow", `POST https://api.example/files {"method":"http"}`: noPermit,
			`POST https://api.example/files {"id":1,"result":{}}`: "allow", `POST https://api.example/files {"method":"notifications/cancelled"}`: "allow",
			"DELETE https://api.example/files": "allow", "POST https://api.example/files": fixedReasons[InvalidMCPRequest],
			`POST https://api.example/files {"method":"ping","METHOD":"x"}`: fixedReasons[InvalidMCPRequest],
			`POST https://api.example/files {"method":["ping"]}`:            fixedReasons[InvalidMCPRequest],
		},
		forbidWhen("(if context.hour > 0 then context else context).ticket"):  {files("t", "{}"): "f: evaluation error"},
		forbidWhen("context.hour > resource.none"):                            {files("t", "{}"): "allow"},
		forbidWhen("context.ticket.frozen"):                                   {files("t", "{}"): "f: evaluation error"},
		forbidWhen("context has ticket.frozen && context.ticket.frozen"):      {files("t", "{}"): "allow"},
		forbidWhen("context.args.list.contains(7)"):                           {files("t", `{"list":`+numbers+`}`): "forbidden by f"},
		when("context.args.list.contains(7)"):                                 {files("t", `{"list":[7]}`): "allow", files("t", `{"list":`+numbers+`}`): noPermit},
		forbidWhen("context.args has __proto__"):                              {files("t", `{"__proto__":1}`): "forbidden by f"},
		when(`context.args.ratio == "0.50" && !(context.args has ratio_len)`): {files("t", `{"ratio":0.50}`): "allow"},
		forbidWhen("context.args.absent || 1 > true") + `forbid (principal, action, resource) when { 1 > true };
		forbid (principal, action, resource); @reason("why") @id("g") forbid (principal, action, resource);`: {files("t", "{}"): "why (g)"},
	} {
		snapshot := toolBundle(t, toolPolicy("", definition))
		for line, want := range wants {
			if got := outcome(t, snapshot, asked(t, line)); got != want {
				t.Errorf("%s\non %.200s: %s, want %s", definition, line, got, want)
			}
		}
	}
}

func TestARunGetsItsOwnPoliciesMostSpecificFirst(t *testing.T) {
	forbid := func(tool string) string {
		return `forbid (principal, action, resource == Tool::"filesystem/` + tool + `");`
	}
	snapshot := toolBundle(t,
		toolPolicy("", permitAll+forbid("all")), toolPolicy("namespace: lab", forbid("lab")), toolPolicy("namespace: shop", forbid("shop")),
		toolPolicy("namespace: lab, agent: builder, version: 3", forbid("mine")), toolPolicy("namespace: lab, agent: builder, version: 4", forbid("next")))
	for tool, want := range map[string]string{
		"mine": "forbidden by policy0", "lab": "forbidden by policy1", "all": "forbidden by policy3", "shop": "allow", "next": "allow",
	} {
		if got := outcome(t, snapshot, asked(t, files(tool, "{}"))); got != want {
			t.Errorf("%s: %s, want %s", tool, got, want)
		}
	}
	unnamed := asked(t, files("all", "{}"))
	if unnamed.Run = (Run{}); outcome(t, snapshot, unnamed) != "forbidden by policy1" {
		t.Errorf("a run without a name: %s", outcome(t, snapshot, unnamed))
	}
}

func TestBothDialectsApply(t *testing.T) {
	rule := ruleOf(`@id("no-t") forbid (principal, action == APF::Action::"t", resource); permit (principal, action == APF::Action::"v", resource);`)
	policy := toolPolicy("", `permit (principal, action, resource) unless { resource.name == "v" };`)
	snapshot := toolBundle(t, rule, policy)
	for tool, want := range map[string]string{"t": "r/no-t", "u": "allow", "v": noPermit} {
		if got := outcome(t, snapshot, asked(t, files(tool, "{}"))); got != want {
			t.Errorf("%s: %s, want %s", tool, got, want)
		}
	}
	onStdio := &Request{Server: "local", Body: toolCall("u", "{}")}
	elsewhere, serverless := &Request{Host: "a.example", Body: toolCall("v", "{}")}, bundleOf(t, rule, policy)
	if outcome(t, snapshot, onStdio) != "allow" || outcome(t, serverless, onStdio) != noPermit || outcome(t, serverless, elsewhere) != "allow" {
		t.Error("a Server's name, or a request of no run and no Server, is misjudged")
	}
}

func TestApprovals(t *testing.T) {
	snapshot := toolBundle(t,
		ruleOf(`@id("ask") @unless_approved forbid (principal, action, resource);`),
		toolPolicy("", `@id("a") @approval("user:bo, wait=90") `+permitAll+`@approval("role:admin") `+permitAll+
			`@id("guard") @unless_approved("role:admin") @approval_wait("2d") forbid (principal, action, resource);`))
	request := asked(t, files("t", `{ "n": 1 }`))
	want := []Approval{
		{"r/ask", []string{"role:editor"}, 10 * time.Minute},
		{"guard", []string{"role:admin"}, 24 * time.Hour},
		{"a", []string{"role:admin", "user:bo"}, 90 * time.Second},
	}
	for granted := range len(want) + 1 {
		request.Approved = want[:granted]
		decision := new(Decider).Decide(t.Context(), snapshot, request)
		if granted == len(want) != decision.Allowed || !decision.Allowed && (decision.Code != ApprovalRequired || !reflect.DeepEqual(decision.Approvals, want)) ||
			decision.Server != "filesystem" || decision.Arguments != `{ "n": 1 }` {
			t.Errorf("with %d granted: %+v", granted, decision)
		}
	}
}

func TestShows(t *testing.T) {
	snapshot := toolBundle(t, toolPolicy("", `
		permit (principal, action, resource) when { resource.name like "read*" };
		forbid (principal, action, resource) when { resource.name == "read_secret" || context.args.path == "/" };
		@approval permit (principal, action, resource == Tool::"filesystem/ask");
		permit (principal, action, resource == Tool::"filesystem/needs_path") when { context.args has path };
		permit (principal, action, resource == Tool::"filesystem/listed") when { context.phase == "list" };`))
	var d Decider
	for tool, want := range map[string]bool{"read": true, "read_secret": false, "ask": true, "needs_path": false, "listed": true, "other": false} {
		if d.Shows(t.Context(), snapshot, asked(t, "GET https://api.example/files"), tool) != want {
			t.Errorf("%s: want %v", tool, want)
		}
	}
	if !d.Shows(t.Context(), openBundle(t, "../examples/starter"), asked(t, "GET https://api.example/files"), "any") {
		t.Error("a bundle without tool policies hides a tool")
	}
}
