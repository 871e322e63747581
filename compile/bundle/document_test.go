package bundle_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/cedar-policy/cedar-go/types"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/compile/bundle"
)

const everyKind = `kind: PolicyRule
metadata: {name: tickets, owner: ops}
spec:
  language: cedar
  data: {limit: 3.0, on: yes, day: 2027-01-02, ok: true, ids: [9223372036854775807], __entity: {type: A, id: b}}
  definition: |
    permit (principal, action, resource)
    when { true };
---
kind: PolicyAnnotator
metadata: {name: scan}
spec:
  annotations:
    - name: big
      output: bool
      rules:
        - {field: args.n, op: gte, threshold: -5}
        - {field: args.n, op: equals, value: 4.20, prefix: ""}
---
kind: PolicyEffect
metadata: {name: mask}
spec:
  body:
    patches:
      - {op: add, path: "", value: {z: 1.0, a: <é>}}
      - {op: remove, path: /a, value: null}
    redact: [{annotation: big, with: "", except: [/tools/*]}]
  headers: [{name: x-a, action: set, value: true}]
  finding: {type: pii, severity: low, confidence: 255}
---
kind: PolicyFinding
metadata: {name: mask}
spec: {type: pii, severity: high, description: text}
---
kind: SandboxPolicy
metadata: {name: default}
spec: {anything: 1.5}
---
id: native
endpoints: []
`

func rule(name string) string {
	return fmt.Sprintf("kind: PolicyRule\nmetadata: {name: %s}\nspec: {language: cedar, definition: x}\n", name)
}

func readText(text string) (*bundle.Bundle, error) {
	return bundle.ReadDir(fstest.MapFS{"p.yaml": {Data: []byte(text)}}, "b")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestEveryKindHoweverItIsSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(everyKind)
	must(t, err)
	for name, text := range map[string]string{
		"plain":           everyKind,
		"BOM and CRLF":    "\ufeff" + strings.ReplaceAll(everyKind, "\n", "\r\n"),
		"UTF-16":          utf16,
		"empty documents": everyKind + "---\n# nothing\n---\n",
		"signed":          everyKind + "---\nschema: YamlSigilSignature.v1alpha1\nalg: x\n",
	} {
		t.Run(name, func(t *testing.T) {
			b, err := readText(text)
			must(t, err)
			checkRule(t, b.Rules[0])
			checkAnnotation(t, b.Annotators[0].Annotations.Value[0])
			checkEffect(t, b.Effects[0])
			same(t, "severity", b.Findings[0].Spec.Severity.Value, bundle.SeverityHigh)
			same(t, "retained", fmt.Sprint(b.Retained[0].Kind, "/", b.Retained[0].Name, " ", b.Retained[1].Kind, "/", b.Retained[1].Name), "SandboxPolicy/default /native")
			same(t, "retained node", b.Retained[1].Root(new(bundle.Problems)).Mapping().Get("id").Text().Value, "native")
		})
	}
}

func checkRule(t *testing.T, r bundle.Rule) {
	t.Helper()
	same(t, "document", r.Document, bundle.Document{Name: "tickets", Position: bundle.Position{File: "b/p.yaml", Line: 2, Column: 18}})
	same(t, "role", r.Role.Value, bundle.RoleCapability)
	same(t, "definition", r.Definition.Value, "permit (principal, action, resource)\nwhen { true };\n")
	same(t, "position in definition", r.Definition.At(2, 8).String(), "b/p.yaml:8:12")
	same(t, "schema given", r.Schema.Given, false)
	if want := types.NewRecord(types.RecordMap{
		"limit": types.Long(3), "on": types.String("yes"), "day": types.String("2027-01-02"), "ok": types.True,
		"ids":      types.NewSet(types.Long(1<<63 - 1)),
		"__entity": types.NewRecord(types.RecordMap{"type": types.String("A"), "id": types.String("b")}),
	}); !r.Data.OK() || !r.Data.Value.Equal(want) {
		t.Errorf("data: got %v, want %v", r.Data.Value, want)
	}
}

func checkAnnotation(t *testing.T, a bundle.Annotation) {
	t.Helper()
	same(t, "set_true_if", a.SetTrueIf.Value, bundle.Any)
	same(t, "threshold", a.Rules.Value[0].Threshold.Value, -5)
	equals := a.Rules.Value[1]
	same(t, "number as text", equals.Value.Value, "4.20")
	same(t, "empty operand given", equals.Prefix.Given, true)
	same(t, "absent operand", equals.Suffix, bundle.Field[string]{Position: equals.Position})
}

func checkEffect(t *testing.T, e bundle.Effect) {
	t.Helper()
	body := e.Body.Value
	same(t, "verdict", e.Verdict.Value, bundle.VerdictAllow)
	same(t, "patch value", string(body.Patches.Value[0].Value.Value), `{"z":1.0,"a":"<é>"}`)
	same(t, "null value given", body.Patches.Value[1].Value.Given, false)
	same(t, "except", body.Redact.Value[0].Except.Value[0].Value, "/tools/*")
	same(t, "header value", e.Headers.Value[0].Value.Value, "true")
	same(t, "confidence", e.InlineFinding.Value.Confidence.Value, 255)
	same(t, "finding name given", e.FindingName.Given, false)
}

func TestOneMistakeGivesOneProblem(t *testing.T) {
	for _, c := range []struct{ old, edit, want string }{
		{"kind: PolicyRule", "kind: PolicyRul", "1:7: unknown kind \"PolicyRul\"\nhint: did you mean \"PolicyRule\"?"},
		{"kind: PolicyRule", "", `has no "kind"`},
		{"name: tickets", `name: ""`, "the name is empty"},
		{"metadata: {name: scan}", "metadata: scan", "11:11: \"metadata\" must be a mapping"},
		{"language: cedar", "language: rego", "use one of cedar"},
		{"language: cedar", "language: cedar\n  role: Control", `did you mean "control"?`},
		{"language: cedar", "language: cedar\n  role:", `"role" has no value`},
		{"definition:", "Definition:", `did you mean "definition"?`},
		{"limit: 3.0", "limit: 3.5", "5:17: \"limit\" must be a whole number"},
		{"limit: 3.0", "limit: [null]", "5:18: data cannot hold null"},
		{"807]", "808]", "out of range"},
		{"threshold: -5", "threshold_from: x", `"threshold_from" is not supported`},
		{"threshold: -5", "threshold: '5'", "without quotes"},
		{"output: bool", "output: bool\n      set_value_from: last", "use one of first_match"},
		{"op: remove", "op: move", "use one of add, replace, remove"},
		{"confidence: 255", "confidence: 256", "from 0 to 255"},
		{"description: text", "confidence: 5", `unknown key "confidence"`},
		{"id: native", rule("tickets") + "---\nid: native", "duplicate PolicyRule name \"tickets\"\nhint: it is also used at b/p.yaml:2:18"},
		{"id: native", "kind: ProviderProfile\nmetadata: {name: native}\n---\nid: native", "duplicate ProviderProfile"},
		{"id: native", "schema: YamlSigilSignature.v1alpha1\n---\nid: native", "must be the last document"},
		{"kind: PolicyRule", "schema: YamlSigilSignature.v1alpha1\nkind: PolicyRule", `unknown key "schema"`},
	} {
		_, err := readText(strings.Replace(everyKind, c.old, c.edit, 1))
		if problems, _ := errors.AsType[bundle.Problems](err); len(problems) != 1 || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.edit, err, c.want)
		}
	}
}

func TestSandboxBindingIsRetainedForAnotherReader(t *testing.T) {
	const binding = "kind: SandboxBinding\nmetadata: {name: team}\nspec: 7\n"
	b, err := readText("apiVersion: sluice/v1\n" + binding)
	must(t, err)
	var problems bundle.Problems
	b.Retained[0].Root(&problems).Mapping().Get("spec").Mapping()
	failsWith(t, problems.Err(), "b/p.yaml:4:7: ")
	_, err = readText("apiVersion: sluice/v2\n" + binding)
	failsWith(t, err, "sluice/v1")
}

func TestFaultyDocumentKeepsItsSoundParts(t *testing.T) {
	b, err := readText(strings.NewReplacer("op: gte", "op: more", "language:", "lang:").Replace(everyKind))
	if err == nil {
		t.Fatal("no error")
	}
	same(t, "rule", b.Rules[0].Faulty && b.Rules[0].Name == "tickets" && b.Rules[0].Definition.OK(), true)
	a := b.Annotators[0].Annotations.Value[0]
	same(t, "annotation", b.Annotators[0].Faulty && a.Faulty && a.Name.OK(), true)
	same(t, "faulty rule", a.Rules.Value[0].Faulty && a.Rules.Value[0].Op.Faulty, true)
	same(t, "its neighbour, the effect or the bundle faulty", a.Rules.Value[1].Faulty || b.Effects[0].Faulty || b.Incomplete, false)

	b, _ = readText(rule("a") + "---\nkind: [\n")
	same(t, "after a syntax error", b.Incomplete && len(b.Rules) == 1, true)
}

func FuzzReadDir(f *testing.F) {
	f.Add(everyKind)
	f.Add("kind: PolicyRule\nmetadata: &m {name: a}\nspec: {<<: *m, data: *m}")
	f.Fuzz(func(t *testing.T, text string) {
		b, err := readText(text)
		problems, _ := errors.AsType[bundle.Problems](err)
		for _, p := range problems {
			if p.Hint == "" || p.Position.File == "" {
				t.Errorf("incomplete problem %+v", p)
			}
		}
		for _, r := range b.Rules {
			if sound := r.Name != "" && r.Definition.OK() && r.Role.Value != ""; r.Faulty && err == nil || !r.Faulty && !sound {
				t.Errorf("rule %+v with error %v", r, err)
			}
		}
	})
}

func BenchmarkReadDir(b *testing.B) {
	const documents = 20_000
	statements := strings.Repeat("    permit (principal, action == APF::Action::\"tool\", resource) when { context.args.n < 10 };\n", 5)
	for _, files := range []int{1, 200} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			fsys := fstest.MapFS{}
			for i := range documents {
				name := fmt.Sprint(i%files, ".yaml")
				if fsys[name] == nil {
					fsys[name] = &fstest.MapFile{}
				}
				fsys[name].Data = fmt.Appendf(fsys[name].Data,
					"---\nkind: PolicyRule\nmetadata: {name: r%d}\nspec:\n  language: cedar\n  definition: |\n%s", i, statements)
			}
			for b.Loop() {
				loaded, err := bundle.ReadDir(fsys, "b")
				if err != nil || len(loaded.Rules) != documents {
					b.Fatal(err)
				}
			}
		})
	}
}
