package projection

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/wire/sandboxv1"
	"github.com/sluice/sluice/internal/yamldoc"
)

func compileText(text string) (*Set, error) {
	b, err := bundle.ReadDir(fstest.MapFS{"p.yaml": {Data: []byte(text)}}, "b")
	if b == nil {
		return nil, err
	}
	set, compileErr := Compile(b.Retained)
	return set, errors.Join(err, compileErr)
}

func mustCompile(t *testing.T, text string) *Set {
	t.Helper()
	set, err := compileText(text)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// These put their argument on line 3.
func sandboxPolicy(spec string) string {
	return "kind: SandboxPolicy\nmetadata: {name: default}\nspec: {" + spec + "}\n"
}

func withEndpoint(keys string) string {
	return sandboxPolicy("network_policies: {r: {endpoints: [{host: a.example, port: 443, " + keys + "}]}}")
}

func withMiddleware(keys string) string {
	return sandboxPolicy("network_middlewares: {m: {middleware: x, " + keys + "}}")
}

func provider(spec string) string {
	return "kind: Provider\nmetadata: {name: p}\nspec: {" + spec + "}\n"
}

func nativeProfile(keys string) string { return "id: p\nendpoints: []\n" + keys + "\n" }

func sandboxBinding(name, spec string) string {
	return "apiVersion: sluice/v1\nkind: SandboxBinding\nspec: {" + spec + "}\nmetadata: {name: " + name + "}\n---\n"
}

func project(t *testing.T, text string) Choice {
	t.Helper()
	choice, err := mustCompile(t, text).Choose("default", &Creator{Subject: "ann"}, "default")
	if err != nil {
		t.Fatal(err)
	}
	return choice
}

func checkMessage(t *testing.T, got proto.Message, wantJSON string) {
	t.Helper()
	want := got.ProtoReflect().New().Interface()
	if err := protojson.Unmarshal([]byte(wantJSON), want); err != nil {
		t.Fatal(err)
	}
	if !proto.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestKnownSpecDigest(t *testing.T) {
	got := project(t, sandboxPolicy(`filesystem: {include_workdir: false, read_only: [/usr]}, network_policies: {wiki: {
  binaries: [{path: /usr/bin/wget}],
  endpoints: [{host: wiki.example, port: 8443, protocol: rest, access: read-only, enforcement: enforce}]}}`))
	if want := "f0596b2daab4a9c8cbd4e85532b5f5161e536e3ffba502f57b29e3ee38f0df24"; got.SpecDigest != want {
		t.Errorf("digest %s of %v", got.SpecDigest, got.JSON)
	}
}

func TestCanonicalJSON(t *testing.T) {
	// UTF-16 would put the last two keys the other way round.
	canonical := `{"B":[3,1.5,10000000000,true,null,{}],"a":"<>&/` + "\u2028\u2029\x7fé" + `\"\\\b\f\n\r\t\u0000\u001f","` + "\uff5e" + `":1,"😀":2}`
	var policy structpb.Value
	if err := policy.UnmarshalJSON([]byte(canonical)); err != nil {
		t.Fatal(err)
	}
	if SpecDigest(&policy) != hexDigest([]byte(`{"policy":`+canonical+`}`)) {
		t.Error("the digest is not of the canonical form")
	}
}

func TestEndpoints(t *testing.T) {
	const enforces = `"enforcement":"NETWORK_ENFORCEMENT_MODE_ENFORCE",`
	for keys, want := range map[string]string{
		`tls: skip, enforcement: ""`:                                             `"tls":"NETWORK_TLS_MODE_SKIP",`,
		`protocol: tcp`:                                                          `"protocol":"tcp",`,
		`protocol: sql, access: full`:                                            `"protocol":"sql","access":"NETWORK_ACCESS_PRESET_FULL",`,
		`protocol: REST, access: full`:                                           `"protocol":"REST","access":"NETWORK_ACCESS_PRESET_FULL",` + enforces,
		`protocol: rest, access: read-write, enforcement: audit`:                 `"protocol":"rest","access":"NETWORK_ACCESS_PRESET_READ_WRITE","enforcement":"NETWORK_ENFORCEMENT_MODE_AUDIT",`,
		`credential_binding: {provider: p}, allow_uninspected_credentials: true`: `"credentialBinding":{"provider":"p"},"allowUninspectedCredentials":true,`,
		`protocol: rest, rules: [{allow: {query: {a: "v*", b: {any: [x, y]}}}}]`: `"protocol":"rest","rules":[{"allow":{"query":{"a":{"glob":"v*"},"b":{"any":["x","y"]}}}}],` + enforces,
		`protocol: mcp, mcp: {max_body_bytes: 9, strict_tool_names: false, allow_all_known_mcp_methods: true}, deny_rules: [{tool: rm}]`: `"protocol":"mcp","jsonRpcMaxBodyBytes":9,
			"mcp":{"strictToolNames":false,"allowAllKnownMcpMethods":true},"denyRules":[{"params":{"name":{"glob":"rm"}}}],` + enforces,
	} {
		checkMessage(t, project(t, withEndpoint(keys)).JSON,
			`{"version":1,"networkPolicies":{"r":{"name":"r","endpoints":[{`+want+`"host":"a.example","port":443,"ports":[443]}]}}}`)
	}
}

func TestCreatorInConfig(t *testing.T) {
	set := mustCompile(t, withMiddleware(`config: {namespace: web, version: 2, act: $creator}`))
	for _, subject := range []string{"ann", `bo"b`} {
		choice, err := set.Choose("default", &Creator{Subject: subject}, "default")
		if err != nil || !choice.Personal || choice.SpecDigest != SpecDigest(choice.JSON) {
			t.Fatalf("%+v, %v", choice, err)
		}
		checkMessage(t, choice.JSON, fmt.Sprintf(`{"version":1,"networkMiddlewares":{"m":{"middleware":"x","endpoints":{},
			"config":{"namespace":"web","version":2,"act":%q}}}}`, "user:"+subject))
	}
	for _, nobody := range []*Creator{nil, {}} {
		if _, err := set.Choose("default", nobody, "default"); !errors.Is(err, ErrCreatorUnknown) {
			t.Errorf("creator %v: %v", nobody, err)
		}
	}
}

const fullProvider = `kind: Provider
metadata: {name: p, title: T, description: D, labels: {a: b}}
spec:
  type: agent
  endpoints: [{host: a.example, ports: [1, 2]}]
  binaries: [/a, {path: /b}]
  credentials:
    - {envVars: [A], required: true, source: {kind: host-env, name: A}}
    - name: o
      style: query
      queryParam: k
      discoverable: false
      source: {kind: oauth2, grant: refresh-token, tokenUrl: u, refreshBeforeSeconds: 60, maxLifetimeSeconds: 0, parameters: {client_secret: S, client_id: I}}
    - {name: g, style: basic, source: {kind: token-grant, tokenEndpoint: e, cacheTtlSeconds: 5, audienceOverrides: [{host: h, audience: a}]}}
    - {name: s, style: basic, source: {kind: aws-sts-assume-role, material: [{name: role_arn}], additionalOutputs: [{output: x, credential: o}]}}
`

const fullNativeProfile = `id: p
display_name: T
description: D
category: agent
inference_capable: true
resource_version: 7
endpoints: [{host: a.example, port: 1, ports: [1, 2]}]
binaries: [/a, {path: /b}]
discovery: {credentials: [p, g, s]}
credentials:
  - {name: p, env_vars: [A], required: true, auth_style: bearer, header_name: Authorization}
  - name: o
    auth_style: query
    query_param: k
    refresh: {strategy: oauth2-refresh-token, token_url: u, refresh_before_seconds: 60, max_lifetime_seconds: 0,
      material: [{name: client_id, required: true}, {name: client_secret, required: true, secret: true}]}
  - {name: g, auth_style: basic, token_grant: {token_endpoint: e, cache_ttl_seconds: 5, audience_overrides: [{host: h, audience: a}]}}
  - {name: s, auth_style: basic, refresh: {strategy: aws_sts_assume_role, material: [{name: role_arn}], additional_outputs: [{output: x, credential: o}]}}
`

func TestProfiles(t *testing.T) {
	for _, text := range []string{
		fullProvider,
		fullNativeProfile,
		"kind: ProviderProfile\nmetadata: {name: other}\n" + fullNativeProfile,
		"kind: ProviderProfile\nmetadata: {name: p}\nspec:" + strings.ReplaceAll(strings.TrimPrefix(fullNativeProfile, "id: p"), "\n", "\n  "),
		nativeProfile("display_name: replaced\n---") + fullProvider,
	} {
		profiles := mustCompile(t, text).Profiles()
		if len(profiles) != 1 {
			t.Fatalf("profiles: %v", profiles)
		}
		checkMessage(t, profiles[0], `{"id":"p","displayName":"T","description":"D","category":"PROVIDER_PROFILE_CATEGORY_AGENT","inferenceCapable":true,
			"endpoints":[{"host":"a.example","port":1,"ports":[1,2]}],"binaries":[{"path":"/a"},{"path":"/b"}],"discovery":{"credentials":["p","g","s"]},
			"credentials":[{"name":"p","envVars":["A"],"required":true,"authStyle":"bearer","headerName":"Authorization"},
			{"name":"o","authStyle":"query","queryParam":"k","refresh":{"strategy":"PROVIDER_CREDENTIAL_REFRESH_STRATEGY_OAUTH2_REFRESH_TOKEN","tokenUrl":"u",
				"refreshBefore":"60s","material":[{"name":"client_id","required":true},{"name":"client_secret","required":true,"secret":true}]}},
			{"name":"g","authStyle":"basic","tokenGrant":{"tokenEndpoint":"e","cacheTtl":"5s","audienceOverrides":[{"host":"h","audience":"a"}]}},
			{"name":"s","authStyle":"basic","refresh":{"strategy":"PROVIDER_CREDENTIAL_REFRESH_STRATEGY_AWS_STS_ASSUME_ROLE",
				"material":[{"name":"role_arn"}],"additionalOutputs":[{"output":"x","credential":"o"}]}}]}`)
	}
}

func numbered(count int, format string) string {
	var items []string
	for i := range count {
		items = append(items, fmt.Sprintf(format, i))
	}
	return strings.Join(items, ", ")
}

// mistakes maps documents to a part of the one message that each must get.
var mistakes = map[string]string{
	sandboxPolicy("version: 1"):                                                           `unknown key "version"`,
	sandboxPolicy("landlock: {compatibility: required}"):                                  `cannot be "required"`,
	sandboxPolicy("process: {run_as_user: root}"):                                         "as root",
	sandboxPolicy("filesystem: {read_only: [/a/../b]}"):                                   "refuses the path",
	sandboxPolicy("filesystem: {read_write: [/]}"):                                        "whole file system",
	sandboxPolicy("driver_config: {allowed: [{mount: []}]}"):                              `unknown key "mount"`,
	sandboxPolicy("network_policies: {r: {binaries: [{}]}}"):                              "has no path",
	sandboxPolicy("network_policies: {r: {endpoints: [{host: a}]}}"):                      "has no port",
	sandboxPolicy("network_policies: {r: {endpoints: [{port: 1}]}}"):                      "has no host",
	withEndpoint("ports: [65536]"):                                                        "out of range",
	withEndpoint("ports: [0]"):                                                            "no port 0",
	withEndpoint("tls: terminate"):                                                        "but skip",
	withEndpoint("advisor_proposed: true"):                                                "unknown key",
	withEndpoint("protocol: ftp"):                                                         `cannot be "ftp"`,
	withEndpoint("protocol: rest"):                                                        `needs "access" or "rules"`,
	withEndpoint("protocol: rest, access: read_only"):                                     `cannot be "read_only"`,
	withEndpoint("protocol: rest, rules: [{}]"):                                           `no "allow"`,
	withEndpoint("protocol: rest, access: full, rules: [{allow: {method: GET}}]"):         "cannot have both",
	withEndpoint("protocol: rest, rules: [{allow: {query: {a: }}}]"):                      "no value",
	withEndpoint("protocol: rest, rules: [{allow: {params: {name: a}}}]"):                 `no "params"`,
	withEndpoint("protocol: mcp, rules: [{allow: {method: tools/call, params: {x: a}}}]"): `no "params"`,
	withEndpoint("protocol: mcp"):                                                         `needs "rules"`,
	withEndpoint("protocol: json-rpc"):                                                    `needs "rules"`,
	withEndpoint("protocol: json-rpc, access: full"):                                      `takes no "access"`,
	withEndpoint("protocol: tcp, enforcement: enforce"):                                   `takes no "enforcement"`,
	withEndpoint("deny_rules: [{method: GET}]"):                                           "need a protocol",
	withEndpoint("protocol: sql, access: full, enforcement: enforce"):                     "cannot enforce",
	withEndpoint("protocol: graphql, rules: [{allow: {operation_type: read}}]"):           `cannot be "read"`,
	withEndpoint("protocol: graphql, access: full, persisted_queries: allow"):             `cannot be "allow"`,
	withMiddleware("on_error: open"):                                                      `cannot be "open"`,
	withMiddleware("config: [a]"):                                                         "must be a mapping",
	withMiddleware("config: {namespace: $creator}"):                                       "as written",
	withMiddleware("endpoints: {include: [" + numbered(33, "h%d") + "]}"):                 "33 host patterns",
	sandboxPolicy("network_middlewares: {a: {middleware: x}, b: {middleware: x}}"):        "both have order 0",
	sandboxPolicy("network_middlewares: {" + numbered(11, "m%d: {}") + "}"):               "11 middlewares",
	sandboxPolicy(`network_policies: {r: {endpoints: [{host: a.b.example, port: 1, tls: skip}]}}, network_middlewares: {m: {middleware: x, endpoints: {include: ["**.example"]}}}`): "fails closed",
	provider("credentials: [{style: cookie}]"):                                                     `cannot be "cookie"`,
	provider("credentials: [{style: header}]"):                                                     "name of a header",
	provider("credentials: [{style: path, pathTemplate: /a}]"):                                     "{credential} once",
	provider("credentials: [{}, {}]"):                                                              "repeated",
	provider("credentials: [{source: {kind: oauth2, grant: password}}]"):                           `cannot be "password"`,
	provider("credentials: [{source: {kind: token-grant}}]"):                                       `no "tokenEndpoint"`,
	provider("credentials: [{source: {kind: host-env, scopes: []}}]"):                              `unknown key "scopes"`,
	"kind: Provider\nspec: {}\nmetadata: {name: Git_Hub}":                                          "profile id",
	nativeProfile("credentals: []"):                                                                `unknown key "credentals"`,
	nativeProfile("discovery: {credentials: [a]}"):                                                 "to discover",
	sandboxBinding("b", "sandbox_policy: missing") + sandboxPolicy(""):                             `no SandboxPolicy "missing"`,
	sandboxBinding("b", "match: {labels: {a: b}}, sandbox_policy: default") + sandboxPolicy(""):    "labels alone",
	sandboxBinding("b", "match: {role: }, sandbox_policy: default") + sandboxPolicy(""):            "no value",
	sandboxBinding("b", `match: {user: ""}, sandbox_policy: default`) + sandboxPolicy(""):          "is empty",
	sandboxBinding("b", "match: {role: a, labels: }, sandbox_policy: default") + sandboxPolicy(""): "is empty",
}

func checkProblem(t *testing.T, text string, problems yamldoc.Problems, want string) {
	t.Helper()
	if len(problems) != 1 || !strings.Contains(problems[0].Message, want) || problems[0].Hint == "" || !strings.HasPrefix(problems[0].Position.String(), "b/p.yaml:3:") {
		t.Errorf("%s\ngot %v\nwant on line 3: %s", text, problems, want)
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range mistakes {
		_, err := compileText(text)
		problems, _ := errors.AsType[yamldoc.Problems](err)
		checkProblem(t, text, problems, want)
	}
}

func TestNothingIsDroppedSilently(t *testing.T) {
	for text, want := range map[string]string{
		withEndpoint("ports: [80]"):  `"port" has no effect`,
		withEndpoint("access: full"): "restrict nothing",
		withMiddleware(""):           "selects no host",
		nativeProfile("homepage: x"): `"homepage" is not passed`,
		provider("credentials: [{envVars: [A], source: {kind: host-env, name: B}}]"):                                           `source "B"`,
		sandboxPolicy("network_policies: {r: {binaries: [{path: /a, harness: true}]}}"):                                        "harness",
		withEndpoint("protocol: mcp, json_rpc_max_body_bytes: 1, mcp: {max_body_bytes: 2, allow_all_known_mcp_methods: true}"): "no effect",
	} {
		checkProblem(t, text, mustCompile(t, text).Warnings(), want)
	}
}

func TestChoose(t *testing.T) {
	set := mustCompile(t, sandboxBinding("lab", "match: {workspace: lab}, sandbox_policy: default")+
		sandboxBinding("ann", "match: {user: ann}, sandbox_policy: default")+
		sandboxBinding("gpu", "match: {role: ml, labels: {gpu: true}}, sandbox_policy: default")+
		sandboxBinding("web", "match: {workspace: web}, sandbox_policy: default")+sandboxPolicy(""))
	gpu := map[string]string{"gpu": "true", "other": "x"}
	for _, c := range []struct {
		workspace string
		creator   *Creator
		want      string
		err       error
	}{
		{"lab", &Creator{Subject: "ann"}, "lab", nil},
		{"lab", nil, "lab", nil},
		{"web", &Creator{Subject: "ann"}, "ann", nil},
		{"web", &Creator{Roles: []string{"dev", "ml"}, Labels: gpu}, "gpu", nil},
		{"web", &Creator{Roles: []string{"ml"}}, "web", nil},
		{"web", nil, "", ErrCreatorUnknown},
		{"default", &Creator{Labels: gpu}, "", ErrNoBinding},
	} {
		if got, err := set.Choose(c.workspace, c.creator, "default"); got.Binding != c.want || !errors.Is(err, c.err) {
			t.Errorf("%+v: binding %q, %v", c, got.Binding, err)
		}
	}
	if _, err := mustCompile(t, "kind: HostTool\nmetadata: {name: default}\nanything: 1").Choose("", nil, "default"); !errors.Is(err, ErrNoPolicy) {
		t.Errorf("without a policy: %v", err)
	}
}

func TestMatchesHostAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(choices ...string) string {
		labels := make([]string, 1+random.IntN(4))
		for i := range labels {
			labels[i] = choices[random.IntN(len(choices))]
		}
		return strings.Join(labels, ".")
	}
	toRegexp := strings.NewReplacer("**", `.+`, "*", `[^.]*`, ".", `\.`)
	for range 3000 {
		pattern, host := join("a", "B", "*", "a*", "**"), join("a", "b", "Ab")
		if want := regexp.MustCompile("(?i)^" + toRegexp.Replace(pattern) + "$").MatchString(host); matchesHost(pattern, host) != want {
			t.Fatalf("%s on %s: want %v", pattern, host, want)
		}
	}
}

func TestValuesOfAnyShape(t *testing.T) {
	for _, text := range []string{
		fullProvider, fullNativeProfile,
		withEndpoint("protocol: mcp, mcp: {max_body_bytes: 1}, rules: [{allow: {tool: a, query: {a: {any: [b]}}}}], deny_rules: [{params: {name: a}}]"),
		withEndpoint("protocol: graphql, access: full, graphql_persisted_queries: {a: {operation_type: query}}"),
		withMiddleware("config: {act: $creator}, endpoints: {include: [a]}"),
		sandboxPolicy("filesystem: {read_write: [/a]}, process: {}, landlock: {}, driver_config: {allowed: [{mounts: [{}]}]}, network_policies: {r: {binaries: [{path: /a}]}}"),
	} {
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(text), &root); err != nil {
			t.Fatal(err)
		}
		var visit func(*yaml.Node)
		visit = func(parent *yaml.Node) {
			for i, child := range parent.Content {
				for _, other := range []yaml.Node{{Kind: yaml.ScalarNode, Value: "null"}, {Kind: yaml.ScalarNode, Value: "x"}, {Kind: yaml.SequenceNode}, {Kind: yaml.MappingNode}} {
					parent.Content[i] = &other
					changed, _ := yaml.Marshal(&root)
					if set, err := compileText(string(changed)); set == nil && !errors.As(err, new(yamldoc.Problems)) {
						t.Errorf("%s\ngives neither a set nor problems: %v", changed, err)
					}
				}
				parent.Content[i] = child
				visit(child)
			}
		}
		visit(root.Content[0])
	}
}

// Whatever loads must survive OpenShell's decoding and re-encoding with its digest.
func FuzzCompile(f *testing.F) {
	for text := range mistakes {
		f.Add(text)
	}
	f.Add(fullProvider)
	f.Add(fullNativeProfile)
	f.Add(withMiddleware("config: {act: $creator, a: [1.5, null, {}]}"))
	f.Add(withEndpoint("protocol: mcp, rules: [{allow: {method: tools/call, tool: {any: [a]}}}]"))
	f.Fuzz(func(t *testing.T, text string) {
		set, err := compileText(text)
		if err != nil {
			return
		}
		for _, p := range set.policies {
			var decoded sandboxv1.SandboxPolicy
			if err := protojson.Unmarshal([]byte(protojson.Format(p.JSON)), &decoded); err != nil {
				t.Fatal(err)
			}
			if again := newPolicy(p.Name, &decoded, nil); again.SpecDigest != p.SpecDigest || again.DocumentDigest != p.DocumentDigest {
				t.Fatalf("%v came back as %v", p.JSON, again.JSON)
			}
		}
	})
}
