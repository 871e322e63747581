package compile

import (
	"errors"
	"testing"
	"testing/fstest"

	"github.com/sluice/sluice/compile/bundle"
)

func FuzzBundle(f *testing.F) {
	f.Add(rule(`@id("a") forbid (principal, action, resource) when { context.args.n > 1 && context.target_host like "*.example" };`))
	f.Add(annotation("bool", `{field: body_json.a.0, op: regex_match, pattern: '\d{4}'}`))
	f.Add(effect(`{body: {patches: [{op: add, path: /a, value: 1}]}, headers: [{name: x-a, action: remove}]}`))
	f.Add(own("Server", "s", `{kind: mcp, url: "https://a.example/mcp"}`))
	f.Add(toolPolicy("{namespace: lab}", `@approval("role:admin") permit (principal, action, resource == Tool::"s/t");`))
	f.Fuzz(func(t *testing.T, text string) {
		snapshot, err := ReadDir(fstest.MapFS{"p.yaml": {Data: []byte(text)}}, ".")
		if (snapshot == nil) == (err == nil) {
			t.Fatalf("got %v and %v", snapshot, err)
		}
		problems, _ := errors.AsType[bundle.Problems](err)
		for _, p := range problems {
			if p.Position.File == "" {
				t.Errorf("a problem has no place: %+v", p)
			}
		}
	})
}
