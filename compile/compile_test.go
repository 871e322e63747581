package compile

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice/sluice/compile/bundle"
)

func document(kind, name, spec string) string {
	return fmt.Sprintf("---\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", kind, name, spec)
}

func rule(definition string) string {
	return document("PolicyRule", "r", "\n  language: cedar\n  definition: |\n    "+strings.ReplaceAll(definition, "\n", "\n    "))
}

func annotation(output, rule string) string {
	return document("PolicyAnnotator", "a", "{annotations: [{name: found, output: "+output+", rules: ["+rule+"]}]}")
}

func effect(spec string) string { return document("PolicyEffect", "e", spec) }

func problemsOf(text string) bundle.Problems {
	_, err := ReadDir(fstest.MapFS{"p.yaml": {Data: []byte(text)}}, ".")
	problems, _ := errors.AsType[bundle.Problems](err)
	return problems
}

const (
	permitAll = "permit (principal, action, resource);"
	forbidAll = "forbid (principal, action, resource);"
)

func TestLoadErrors(t *testing.T) {
	inBody := annotation("bool", "{field: body_text, op: contains, substring: x}")
	withSchema := func(schema, definition string) string {
		return document("PolicyRule", "r", fmt.Sprintf("{language: cedar, schema: %q, definition: %q}", schema, definition))
	}
	const schema = "entity U; action a appliesTo {principal: U, resource: U, context: {n: Long}};"
	for want, text := range map[string]string{
		`expected ",", but found ")"`:         rule("permit (principal, action);"),
		"template slot ?principal":            rule("permit (principal == ?principal, action, resource);"),
		"template slot ?resource":             rule("permit (principal, action, resource in ?resource);"),
		"unknown annotation @apf_efect":       rule(`@apf_efect("e")` + permitAll),
		`no PolicyEffect is named "f"`:        rule(`@apf_effect("f")`+permitAll) + effect("{}"),
		`no PolicyFinding is named "f"`:       rule(`@apf_finding("f")` + forbidAll),
		"@apf_effect is on a forbid":          rule(`@apf_effect("e")`+forbidAll) + effect("{}"),
		"@approval is on a forbid":            rule(`@approval ` + forbidAll),
		"@unless_approved is on a permit":     rule(`@unless_approved("role:admin")` + permitAll),
		"is not a reason code":                rule(`@code("Not-Fine")` + forbidAll),
		"invalid schema":                      withSchema("entity", permitAll),
		"does not fit the schema":             withSchema(schema, `permit (principal, action, resource) when { context.n == "1" };`),
		"has no rules":                        annotation("bool", ""),
		"is defined twice":                    inBody + strings.Replace(inBody, "name: a}", "name: b}", 1),
		`unknown field selector "target.url"`: annotation("bool", "{field: target.url, op: equals, value: x}"),
		`unknown field selector "args."`:      annotation("bool", "{field: args., op: equals, value: x}"),
		"invalid pattern":                     annotation("bool", "{field: body_text, op: regex_match, pattern: '(?=x)'}"),
		"startswith has no prefix":            annotation("bool", "{field: body_text, op: startswith, suffix: x}"),
		"gte has no threshold":                annotation("bool", "{field: args.n, op: gte}"),
		"length gives a number":               annotation("bool", "{field: body_text, op: length}"),
		"contains gives no number":            annotation("integer", "{field: body_text, op: contains, substring: x}"),
		"string annotation has no value":      annotation("string", "{field: body_text, op: contains, substring: x}"),
		"body changes nothing":                effect("{body: {patches: []}}"),
		"replace cannot stand beside":         effect("{body: {replace: x, patches: [{op: remove, path: /a}]}}"),
		`invalid path "a"`:                    effect("{body: {patches: [{op: remove, path: a}]}}"),
		"cannot remove the whole body":        effect("{body: {patches: [{op: remove, path: ''}]}}"),
		"at /params/name would change":        effect("{body: {patches: [{op: replace, path: /params/name, value: x}]}}"),
		"remove takes no value":               effect("{body: {patches: [{op: remove, path: /a, value: 1}]}}"),
		"neither value nor source":            effect("{body: {patches: [{op: add, path: /a, value: null}]}}"),
		"both value and source":               inBody + effect("{headers: [{name: x-openshell-middleware-a, action: set, value: v, source: context.annotations.found}]}"),
		"is not an annotation":                effect("{finding: {type: t, severity: low, label_source: context.args.x}}"),
		`no annotation is named "fuond"`:      inBody + effect("{finding: {type: t, severity: low, label_source: context.annotations.fuond}}"),
		"is not a header name":                effect("{headers: [{name: 'a b', action: remove}]}"),
		`"Cookie" cannot be removed`:          effect("{headers: [{name: Cookie, action: remove}]}"),
		`"x-team" cannot be written`:          effect("{headers: [{name: x-team, action: set, value: v}]}"),
		`invalid path "tools"`:                inBody + effect("{body: {redact: [{annotation: found, except: [tools]}]}}"),
		"has no pattern on the body":          annotation("bool", "{field: target.path, op: equals, value: x}") + effect("{body: {redact: [{annotation: found}]}}"),
		`redacting "found" would change`:      annotation("bool", "{field: body_json.method, op: equals, value: x}") + effect("{body: {redact: [{annotation: found}]}}"),
	} {
		problems := problemsOf(text)
		if len(problems) != 1 || !strings.Contains(problems[0].Message, want) || problems[0].Hint == "" || problems[0].Position.Line == 0 {
			t.Errorf("want one problem %q with a line and a hint, got:\n%v", want, problems)
		}
	}
	if problems := problemsOf(withSchema(schema, `permit (principal, action, resource) when { context.n == 1 };`)); problems != nil {
		t.Errorf("a statement that fits its schema is refused: %v", problems)
	}
}

func TestEveryMistakeIsReportedInOneGo(t *testing.T) {
	text := rule(`permit (principal, action, resource) when { "a;" == }; // one; more
permit (principal, action, resource); forbid (principal action, resource);
@apf_effect("none")
permit (principal, action, resource);
permit (principal, action, resource)`) +
		effect("{colour: red}") +
		annotation("bool", "{field: nowhere, op: regex_match, pattern: '('}")
	var got []string
	for _, problem := range problemsOf(text) {
		got = append(got, fmt.Sprint(problem.Position.Line, ":", problem.Position.Column))
	}
	if want := "7:57 8:66 9:5 11:40 15:8 19:66 19:101"; strings.Join(got, " ") != want {
		t.Errorf("problems at %s, want %s:\n%v", got, want, problemsOf(text))
	}
}

func TestAlwaysChecked(t *testing.T) {
	snapshot, err := ReadDir(fstest.MapFS{"p.yaml": {Data: []byte(
		annotation("bool", "{field: body_text, op: contains, substring: x}") + rule(`
forbid (principal, action, resource) when { context.annotations.found };
forbid (principal, action, resource) when { context.target_host like "*.example" };
forbid (principal, action, resource) when { context.request.hour > 20 };
`+permitAll))}}, ".")
	if err != nil || snapshot.AlwaysChecked() != 2 {
		t.Fatalf("%v: %d statements are always checked, want 2", err, snapshot.AlwaysChecked())
	}
}

func own(kind, name, spec string) string {
	return strings.Replace(document(kind, name, spec), "kind:", "apiVersion: sluice/v1\nkind:", 1)
}

func toolPolicy(appliesTo, definition string) string {
	return own("ToolPolicy", fmt.Sprintf("%q", "for "+appliesTo), fmt.Sprintf("{applies_to: {%s}, definition: %q}", appliesTo, definition))
}

func TestToolLoadErrors(t *testing.T) {
	server := func(spec string) string { return own("Server", "s", "{"+spec+"}") }
	half := "//" + strings.Repeat("x", 32<<10)
	for want, text := range map[string]string{
		"is plain http":           server("kind: http, url: http://a.example"),
		"not an http or https":    server("kind: mcp, url: a.example/mcp"),
		"credentials, a query":    server("kind: http, url: 'https://me:pw@a.example'"),
		"has no url":              server("kind: http"),
		"has no api":              server("kind: model, url: https://a.example"),
		"only a model":            server("kind: mcp, api: openai"),
		"a web Server has no url": server("kind: web, url: https://a.example"),
		"the web Server already":  server("kind: web") + own("Server", "t", "{kind: web}"),
		"has the same url":        server("kind: mcp, url: https://a.example/x") + own("Server", "t", "{kind: http, url: 'https://A.example.:443/X/'}"),
		"cannot name a Server":    own("Server", "a/b", "{kind: mcp}"),
		"has no value":            toolPolicy("agent: ", permitAll),
		"no meaning in a Tool":    toolPolicy("", `@apf_effect("e")`+permitAll),
		"is over 64 KiB":          toolPolicy("namespace: a", half) + toolPolicy("agent: b", half),
		"":                        toolPolicy("namespace: a", half) + toolPolicy("namespace: b, agent: b", half) + server("kind: mcp, url: http://localhost:1"),
	} {
		problems := problemsOf(text)
		if want == "" && problems != nil || want != "" && (len(problems) != 1 || !strings.Contains(problems[0].Message, want)) {
			t.Errorf("want %q, got:\n%.500v", want, problems)
		}
	}
}

func TestWarnings(t *testing.T) {
	for definition, want := range map[string]string{
		`permit (principal, action == Action::"tools/call", resource) when { context.args.x };`:       "does not fit the schema",
		`permit (principal, action == Action::"tools/call", resource) when { resource.names == "" };`: "names",
		`@approval("group:ops")` + permitAll:           `"group:ops" names nobody`,
		`@approval @approval_wait("soon")` + permitAll: `"soon" cannot be read`,
		`@approval_wait("1h")` + permitAll:             "has no effect",
		`@approval("user:7, role:admin, wait=1h") permit (principal, action == Action::"http", resource in Server::"a") when { context.query == resource.path };`: "",
	} {
		snapshot, err := ReadDir(fstest.MapFS{"p.yaml": {Data: []byte(toolPolicy("", definition))}}, ".")
		if err != nil || len(snapshot.Warnings) != min(len(want), 1) || !strings.Contains(snapshot.Warnings.Error(), want) {
			t.Errorf("%s: want %q, got %v and %v", definition, want, err, snapshot.Warnings)
		}
	}
}
