package eval_test

import (
	"encoding/json"
	"testing"

	"github.com/cedar-policy/cedar-go/types"
	cedareval "github.com/cedar-policy/cedar-go/x/exp/eval"

	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/eval/evaltest"
)

func cedarEnv(t *testing.T, r *evaltest.Request) cedareval.Env {
	t.Helper()
	var args types.Record
	if err := json.Unmarshal([]byte(r.Args), &args); err != nil {
		t.Fatal(err)
	}
	context := types.RecordMap{
		"host": types.String(r.Host), "hour": types.Long(r.Hour), "args": args,
		"f0": types.Boolean(r.Flags[0]), "f1": types.Boolean(r.Flags[1]),
	}
	if r.Label != "" {
		context["label"] = types.String(r.Label)
	}
	return cedareval.Env{
		Entities:  types.EntityMap{},
		Principal: types.NewEntityUID("User", "u"),
		Action:    types.NewEntityUID("Action", types.String(r.Action)),
		Resource:  types.NewEntityUID("Tool", "t"),
		Context:   types.NewRecord(context),
	}
}

// The corpus never reads JSON in place, nor compiles without an entity store.
func TestLazyInputsEqualCedarGo(t *testing.T) {
	w := evaltest.New(1)
	var env eval.Env
	for range 4000 {
		text, statement := w.Statement()
		condition := w.Compile(statement).Condition()
		for range 10 {
			request := w.Request(false)
			env.Bind(&w.Layout, request)
			got := condition(&env)
			want, err := cedareval.Eval(cedareval.PolicyToNode(statement).AsIsNode(), cedarEnv(t, request))
			if (got == eval.True) != (want == types.True) || (got == eval.False) != (want == types.False) {
				t.Fatalf("%s\non %+v: outcome %d, want %v, %v", text, request, got, want, err)
			}
		}
	}
}
