package index

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/eval/evaltest"
)

func TestIndexEqualsScanOfAllStatements(t *testing.T) {
	var env eval.Env
	var considered, skipped int
	for seed := range uint64(150) {
		w := evaltest.New(seed)
		size := 1 + w.IntN(150)
		texts, counted := make([]string, size), make([]eval.Errors, size)
		conditions, builder := make([]eval.Condition, size), Builder{}
		for i := range size {
			text, statement := w.Statement()
			texts[i], counted[i] = text, []eval.Errors{eval.NoErrors, eval.ProvokedErrors, eval.AllErrors}[w.IntN(3)]
			compiled := w.Compile(statement)
			conditions[i] = compiled.Condition()
			builder.Add(compiled, counted[i])
		}
		index := builder.Build()
		for range 200 {
			request := w.Request(true)
			env.Bind(&w.Layout, request)
			candidates := index.Candidates(nil, &env)
			for i, condition := range conditions {
				outcome := condition(&env)
				at, found := slices.BinarySearchFunc(candidates, i, func(c Candidate, i int) int { return int(c.Statement) - i })
				if !found && (outcome == eval.True || counted[i].Counts(outcome)) || found && candidates[at].Condition(&env) != outcome {
					t.Fatalf("seed %d: skipped or changed %s\nwhich gives outcome %d on %+v", seed, texts[i], outcome, request)
				}
			}
			considered, skipped = considered+size, skipped+size-len(candidates)
		}
	}
	if skipped < considered/2 {
		t.Errorf("the index skipped only %d of %d", skipped, considered)
	}
}

// Each way of writing a condition is repeated with 500 constants, none of which
// the request has. Even as forbids, whose every error counts, none may be a candidate.
func TestOrdinaryConditionsAreNarrowed(t *testing.T) {
	for _, condition := range []string{
		`action == Action::"#"`,
		`action in [Action::"#", Action::"other#"]`,
		`"#" == context.host`,
		`["#", "other#"].contains(context.host)`,
		`context.host like "/#/*"`,
		`context.host like "*.#.example"`,
		`context.host == "#" || context.host like "#.*" || action == Action::"#"`,
		`!(context.host != "#")`,
		`context.hour < 9 && context.host == "#"`,
		`context.args.x == "#"`,
		`context.args has y && context.args.y like "#*"`,
		`context has label && context.label == "#"`,
		`context.f0 && context.args.x like "*#*"`,
		`if context.host == "#" then context.args.z else false`,
	} {
		w := evaltest.New(0)
		var builder Builder
		for i := range 500 {
			var policy cedar.Policy
			text := "forbid (principal, action, resource) when { " + strings.ReplaceAll(condition, "#", fmt.Sprint(i)) + " };"
			if err := policy.UnmarshalCedar([]byte(text)); err != nil {
				t.Fatal(err)
			}
			builder.Add(w.Compile((*ast.Policy)(policy.AST())), eval.AllErrors)
		}
		var env eval.Env
		env.Bind(&w.Layout, &evaltest.Request{Action: "a", Host: "a", Args: `{"x":"a","y":"a"}`})
		if candidates := builder.Build().Candidates(nil, &env); len(candidates) > 0 {
			t.Errorf("%s leaves %d candidates", condition, len(candidates))
		}
	}
}

func TestSubstringsEqualsScanOfAllNames(t *testing.T) {
	w := evaltest.New(1)
	word := func(longest int) string {
		var s strings.Builder
		for range w.IntN(longest + 1) {
			s.WriteString(w.Pick("a", "b", "\xff"))
		}
		return s.String()
	}
	for range 500 {
		names := make([]string, w.IntN(20))
		for i := range names {
			names[i] = word(8)
		}
		substrings := NewSubstrings(names)
		for range 50 {
			text := word(5)
			want := slices.IndexFunc(names, func(name string) bool { return text != "" && strings.Contains(name, text) })
			if got, found := substrings.First(text); found != (want >= 0) || found && got != want {
				t.Fatalf("%q in %q: %d, %v; want %d", text, names, got, found, want)
			}
		}
	}
}
