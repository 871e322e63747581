package mcp_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/mcp"
)

func hideRm(text string) (string, bool) {
	return mcp.FilterList(text, func(tool string) bool { return tool != "rm" })
}

const withheld = "withheld"

// listCases maps a message to what is passed on, where that differs.
var listCases = map[string]string{
	`{"id":1,"result":{"tools":[{"name":"z"},{"name":"rm"},{"name":"a", "x":1.0}], "nextCursor":"","y":2}}`: `{"id":1,"result":{"tools":[{"name":"z"},{"name":"a", "x":1.0}], "nextCursor":"","y":2}}`,
	`{"result":{"t\u006fols":[{"name":"\u0072m"}],"nextCursor":"c"},"id":"1"}`:                              `{"result":{"t\u006fols":[],"nextCursor":"c"},"id":"1"}`,
	`{"result":{"tools":[{"name":"a","name":"rm"},{"name":"a","NAME":"rm"},{"name":1},"rm",{}]}}`:           `{"result":{"tools":[]}}`,
	`{"result":{"tools":[],"ttlMs":86400000,"cacheScope":"public"}}`:                                        `{"result":{"tools":[],"ttlMs":60000,"cacheScope":"private"}}`,
	`{"result":{"tools":[],"ttlMs":0}}`:                                                                     `{"result":{"tools":[],"ttlMs":0,"cacheScope":"private"}}`,
	`[{"method":"x"},{"result":{"tools":[{"name":"rm"}]}}]`:                                                 `[{"method":"x"},{"result":{"tools":[]}}]`,
	"\uFEFF" + `{"result":{"tools":[{"name":"rm"}]}}`:                                                       `{"result":{"tools":[]}}`,

	` {"result":{"tools":[ {"name":"a"} ]}} `:                       "",
	`{"result":{"capabilities":{"tools":{}}}}`:                      "",
	`{"result":{"structuredContent":{"tools":[{"name":"rm"}]}}}`:    "",
	`{"method":"sampling","params":{"tools":[{"name":"rm"}]}}`:      "",
	`{"result":{"content":[],"structuredContent":{"mean":NaN}}}`:    "",
	`{"id":1,"error":{"code":1,"message":"no \"tools\" are here"}}`: "",
	``: "",

	`{"id":1,"result":{"tools":[],"tools":[{"name":"rm"}]}}`:          withheld,
	`{"id":1,"result":{"Tools":[{"name":"rm"}]}}`:                     withheld,
	`{"id":1,"result":{"tools":[{"name":"rm"}]},"result":{}}`:         withheld,
	`{"id":1,"RESULT":{"tools":[{"name":"rm"}]}}`:                     withheld,
	`{"id":1,"result":{"tools":[],"ttlMs":1e9,"ttlMs":1}}`:            withheld,
	`{"id":1,"result":{"\u0074ools":[{"name":"rm","max":Infinity}]}}`: withheld,
	`{"id":1} {"result":{"tools":[{"name":"rm"}]}}`:                   withheld,
}

func TestFilterList(t *testing.T) {
	for text, want := range listCases {
		got, changed := hideRm(text)
		switch want {
		case "":
			want = text
		case withheld:
			if strings.HasPrefix(got, `{"jsonrpc":"2.0","id":1,"error":{"code":-32603,`) && changed {
				continue
			}
		}
		if got != want || changed != (want != text) {
			t.Errorf("FilterList(%s) = %s, %v; want %s", text, got, changed, want)
		}
	}
}

// FuzzFilterList reads what is passed on as a client does that folds case and accepts repeated keys.
func FuzzFilterList(f *testing.F) {
	for text := range listCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, changed := hideRm(text)
		if changed == (got == text) || changed && !json.Valid([]byte(got)) {
			t.Fatalf("FilterList(%q) = %q, %v", text, got, changed)
		}
		var response struct {
			Result struct{ Tools []struct{ Name string } }
		}
		_ = json.NewDecoder(strings.NewReader(got)).Decode(&response) // a client may use what was decoded before a fault
		for _, tool := range response.Result.Tools {
			if tool.Name == "rm" {
				t.Fatalf("FilterList(%q) = %q", text, got)
			}
		}
	})
}
