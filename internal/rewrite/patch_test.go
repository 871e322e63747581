package rewrite

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rawjson/jsontest"
)

func sameJSON(t *testing.T, a, b string) bool {
	t.Helper()
	var x, y any
	if err := errors.Join(json.Unmarshal([]byte(a), &x), json.Unmarshal([]byte(b), &y)); err != nil {
		t.Fatalf("%s and %s: %v", a, b, err)
	}
	return reflect.DeepEqual(x, y)
}

func mustPointer(t *testing.T, text string) rawjson.Pointer {
	t.Helper()
	pointer, err := rawjson.ParsePointer(text)
	if err != nil {
		t.Fatal(err)
	}
	return pointer
}

func TestPatchesEqualLibrary(t *testing.T) {
	g := jsontest.New(1)
	g.Keys = []string{"a", "0", "1", "a/b", "m~n", "ø", "-"}
	options := jsonpatch.NewApplyOptions()
	options.SupportNegativeIndices = false
	applied := 0
	for range 10000 {
		text := g.Pick(g.Object(3), "["+g.Value(2)+" , "+g.Value(2)+"]")
		for range 4 {
			var path strings.Builder
			for range 1 + g.IntN(2)*g.IntN(3) {
				path.WriteString("/" + g.Pick("a", "0", "0", "1", "2", "a~1b", "m~0n", "ø", "-"))
			}
			patch := Patch{Op(g.IntN(3)), mustPointer(t, path.String()), g.Pick(g.Object(1), `[1]`, `"v"`)}
			library, err := jsonpatch.DecodePatch(fmt.Appendf(nil, `[{"op":"%s","path":"%s","value":%s}]`, patch.Op, &path, patch.Value))
			if err != nil {
				t.Fatal(err)
			}
			want, wantErr := library.ApplyWithOptions([]byte(text), options)
			got, err := patch.Apply(text)
			if (err != nil) != (wantErr != nil) || err == nil && !sameJSON(t, got, string(want)) {
				t.Fatalf("%v on %s\n got %s, %v\nwant %s, %v", patch, text, got, err, want, wantErr)
			}
			if err == nil {
				text = got
				applied++
			}
		}
	}
	if applied < 5000 {
		t.Errorf("only %d patches applied", applied)
	}
}

func TestPatchesSplice(t *testing.T) {
	const text = `{ "n": 1.50, "s": "\u00e9" , "l": [ 1, 2 ], "d": 1, "d": 2, "K": {} }`
	for _, test := range []struct {
		op         Op
		path, want string
		err        error
	}{
		{Replace, "/s", strings.Replace(text, `"\u00e9"`, "0", 1), nil},
		{Remove, "/n", strings.Replace(text, ` "n": 1.50,`, "", 1), nil},
		{Remove, "/l/1", strings.Replace(text, "1, 2", "1", 1), nil},
		{Add, "/l/-", strings.Replace(text, "1, 2", "1, 2,0", 1), nil},
		{Add, "/K/a\"", strings.Replace(text, "{}", `{"a\"":0}`, 1), nil},
		{Replace, "", "0", nil},
		{Remove, "", "", ErrMissing},
		{Replace, "/l/01", "", ErrMissing},
		{Replace, "/d", "", ErrAmbiguous},
		{Add, "/k", "", ErrAmbiguous},
	} {
		got, err := Patch{test.op, mustPointer(t, test.path), "0"}.Apply(text)
		if got != test.want || !errors.Is(err, test.err) {
			t.Errorf("%v %s: %s, %v", test.op, test.path, got, err)
		}
	}
}
