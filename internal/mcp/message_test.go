package mcp_test

import (
	"testing"

	"github.com/sluice/sluice/internal/mcp"
	"github.com/sluice/sluice/internal/rawjson"
)

func TestRead(t *testing.T) {
	type envelope struct{ id, method, token, cancels string }
	for text, want := range map[string]envelope{
		`{"id":7,"method":"ping"}`:                                                            {id: `7`, method: "ping"},
		`{ "method":"tools\/call","\u0069d":"\u0037"}`:                                        {id: `"\u0037"`, method: "tools/call"},
		`{"id":12345678901234567890123,"result":{}}`:                                          {id: `12345678901234567890123`},
		`{"id":null,"method":3,"params":[]}`:                                                  {},
		`{"id":1,"method":"ping","params":{`:                                                  {id: `1`, method: "ping"},
		`[{"id":1,"method":"ping"}]`:                                                          {},
		`{"id":1,"method":"x","params":{"_meta":{"progressToken":"p"},"requestId":2}}`:        {id: `1`, method: "x", token: `"p"`},
		`{"method":"notifications/progress","params":{"progressToken":4}}`:                    {method: "notifications/progress", token: `4`},
		`{"method":"notifications/cancelled","params":{"requestId":"a","progressToken":"b"}}`: {method: "notifications/cancelled", cancels: `"a"`},
	} {
		m := mcp.Read(text)
		if got := (envelope{string(m.ID), m.Method, string(m.ProgressToken()), string(m.Cancels())}); got != want {
			t.Errorf("Read(%s) = %+v, want %+v", text, got, want)
		}
	}
}

func TestReadCopiesNothing(t *testing.T) {
	allocations := testing.AllocsPerRun(10, func() {
		if mcp.Read(`{"id":1,"method":"tools/call","params":{"_meta":{"progressToken":5}}}`).ProgressToken() != "5" {
			t.Error("no token")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestKey(t *testing.T) {
	groups := [][]rawjson.Value{{`7`, `7.0`, `0.7e1`}, {`"7"`, `"\u0037"`}, {`7.5`}, {`"~7.5"`}, {`""`}, {``}, {`0`}}
	for i, group := range groups {
		for j, other := range groups {
			for _, id := range group {
				if same := mcp.Key(id) == mcp.Key(other[0]); same != (i == j) {
					t.Errorf("Key(%s) == Key(%s) is %v", id, other[0], same)
				}
			}
		}
	}
}

func TestRefusal(t *testing.T) {
	for text, want := range map[string]string{
		`{"id":"7","method":"tools/call"}`:   `{"jsonrpc":"2.0","id":"7","result":{"resultType":"complete","isError":true,"content":[{"type":"text","text":"a \"b\"\n"}]}}`,
		`{"id":7,"method":"resources/read"}`: `{"jsonrpc":"2.0","id":7,"error":{"code":-31403,"message":"a \"b\"\n"}}`,
		`{"method":"tools/call"}`:            ``,
		`{"id":7,"result":{}}`:               ``,
	} {
		if got := mcp.Read(text).Refusal("a \"b\"\n"); got != want {
			t.Errorf("%s is refused with %s, want %s", text, got, want)
		}
	}
}

func TestProgressKeepsRising(t *testing.T) {
	notification := func(params string) string {
		return `{"jsonrpc":"2.0","method":"notifications/progress","params":{` + params + `}}`
	}
	if got := new(mcp.Progress).Next("held"); got != "" {
		t.Errorf("without a token: %s", got)
	}
	p := mcp.Progress{Token: `"t"`}
	p.Next("held")
	if got, want := p.Next("held"), notification(`"progressToken":"t","progress":1,"message":"held"`); got != want {
		t.Errorf("Next = %s, want %s", got, want)
	}
	for sent, want := range map[string]string{
		`"progressToken":"t","progress":0`:                    `"progressToken":"t","progress":2`,
		`"progressToken":"\u0074","progress":0.5, "total":10`: `"progressToken":"\u0074","progress":2.5, "total":12`,
		`"progressToken":"u","progress":0`:                    `"progressToken":"u","progress":0`,
		`"progressToken":"t","progress":"x"`:                  `"progressToken":"t","progress":"x"`,
	} {
		if got, changed := p.Offset(notification(sent)); got != notification(want) || changed != (sent != want) {
			t.Errorf("Offset(%s) = %s, %v", sent, got, changed)
		}
	}
}
