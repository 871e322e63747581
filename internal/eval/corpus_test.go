package eval

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/schema"
	exptypes "github.com/cedar-policy/cedar-go/x/exp/types"
)

type corpusTest struct {
	Schema, Policies, Entities string
	Requests                   []struct {
		Principal, Action, Resource types.EntityUID
		Context                     types.Record
		Decision                    string
		Reason, Errors              []cedar.PolicyID
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// corpusFiles unpacks Cedar's official corpus, which ships in cedar-go's module.
func corpusFiles(t *testing.T) map[string][]byte {
	dir := must(exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/cedar-policy/cedar-go").Output())
	archive := must(os.Open(filepath.Join(strings.TrimSpace(string(dir)), "corpus-tests.tar.gz")))
	defer archive.Close()
	files := map[string][]byte{}
	for members := tar.NewReader(must(gzip.NewReader(archive))); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		files[must(header, err).Name] = must(io.ReadAll(members))
	}
}

// values is a Source whose fields are its indexes.
type values []Value

func (v values) Load(field Field) Value { return v[field] }
func (values) Raised() []Field          { return nil }

func TestOfficialCorpus(t *testing.T) {
	files := corpusFiles(t)
	requests := 0
	for name, content := range files {
		if !strings.HasSuffix(name, ".json") || strings.HasSuffix(name, ".entities.json") {
			continue
		}
		var test corpusTest
		var declared schema.Schema
		var entities exptypes.EntityMap
		if err := json.Unmarshal(content, &test); err != nil {
			t.Fatal(name, err)
		}
		if err := declared.UnmarshalCedar(files[test.Schema]); err != nil {
			t.Fatal(name, err)
		}
		if err := entities.UnmarshalJSONWithSchema(files[test.Entities], must(declared.Resolve())); err != nil {
			t.Fatal(name, err)
		}
		policies := must(cedar.NewPolicySetFromBytes(name, files[test.Policies]))
		for i, request := range test.Requests {
			requests++
			inputs := values{FromCedar(request.Principal), FromCedar(request.Action), FromCedar(request.Resource), FromCedar(request.Context)}
			for _, folded := range []bool{false, true} {
				decision, determining, erring := authorize(policies, types.EntityMap(entities), inputs, folded)
				if decision != request.Decision || !sameIDs(determining, request.Reason) || !sameIDs(erring, request.Errors) {
					t.Fatalf("%s, request %d, folded %v: %s by %v with errors in %v; want %s by %v with errors in %v\n%s",
						name, i, folded, decision, determining, erring, request.Decision, request.Reason, request.Errors, files[test.Policies])
				}
			}
		}
	}
	t.Logf("%d requests agree", requests)
	if requests < 60000 {
		t.Errorf("the corpus has only %d requests", requests)
	}
}

func sameIDs(a, b []cedar.PolicyID) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// authorize applies Cedar's own combining rule, with the variables either read
// from slots or known at compile time.
func authorize(policies *cedar.PolicySet, entities types.EntityMap, inputs values, folded bool) (decision string, determining, erring []cedar.PolicyID) {
	layout := Layout{Entities: entities}
	declare := func(field Field) *Input {
		if folded {
			return Constant(inputs[field])
		}
		return layout.Supplied(field, inputs[field].kind)
	}
	variables := Variables{declare(0), declare(1), declare(2), declare(3)}
	compiler := NewCompiler(&layout)
	fired := map[cedar.Effect][]cedar.PolicyID{}
	for id, policy := range policies.All() {
		condition := compiler.Compile((*ast.Policy)(policy.AST()), variables).Condition()
		var env Env
		env.Bind(&layout, inputs)
		switch condition(&env) {
		case True:
			fired[policy.Effect()] = append(fired[policy.Effect()], id)
		case Erred, ReadAbsent:
			erring = append(erring, id)
		}
	}
	if len(fired[cedar.Forbid]) == 0 && len(fired[cedar.Permit]) > 0 {
		return "allow", fired[cedar.Permit], erring
	}
	return "deny", fired[cedar.Forbid], erring
}
