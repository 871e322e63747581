package modeltools_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/modeltools"
	"github.com/sluice/sluice/internal/rawjson"
)

const (
	anthropic = modeltools.Anthropic
	openAI    = modeltools.OpenAI
)

func marked(tool modeltools.Tool) bool { return strings.Contains(string(tool.Definition), `"ok"`) }

// Under marked, only a tool that holds "ok" is permitted. An empty want means no change.
var cases = []struct {
	name       string
	api        modeltools.API
	text, want string
	err        error
}{
	{name: "spacing and spelling stay", api: anthropic,
		text: " { \"n\": 1.0, \"tools\": [ {\"type\":\"advisor_20260301\"} ,\n {\"name\":\"\\u0061\"} , {\"type\":\"x\"} ] }\n",
		want: " { \"n\": 1.0, \"tools\": [ \n {\"name\":\"\\u0061\"} ] }\n"},
	{name: "a name does not classify", api: anthropic, text: `{"tools":[{"name":"web_search"},{"type":null},{"type":"bash_20990101"}]}`},
	{name: "escapes hide nothing", api: anthropic, text: `{"t\u006fols":[{"\u0074ype":"web\u005fsearch_20250305"}]}`, want: `{}`},
	{name: "a forced tool", api: anthropic,
		text: `{"tools":[{"type":"web_fetch_20250910","name":"f"},{"name":"a"}],"tool_choice":{"type":"tool","name":"f","disable_parallel_tool_use":true}}`,
		want: `{"tools":[{"name":"a"}],"tool_choice":{"type":"auto","disable_parallel_tool_use":true}}`},
	{name: "a breakpoint passes over deferred tools", api: anthropic,
		text: `{"tools":[{"name":"a"},{"name":"b","defer_loading":true},{"type":"x","cache_control":{"ttl":"1h"}}]}`,
		want: `{"tools":[{"name":"a","cache_control":{"ttl":"1h"}},{"name":"b","defer_loading":true}]}`},
	{name: "tool search goes", api: anthropic,
		text: `{"tools":[{"type":"tool_search_tool_bm25"},{"name":"a"},{"name":"b","defer_loading":true},{"type":"mcp_toolset","ok":1,"default_config":{"defer_loading":true},"configs":{"c":{"defer_loading":true}}}]}`,
		want: `{"tools":[{"name":"a"},{"name":"b"},{"type":"mcp_toolset","ok":1,"default_config":{},"configs":{"c":{}}}]}`},
	{name: "code execution goes", api: anthropic,
		text: `{"container":{"id":"c","skills":[{}]},"tools":[{"type":"code_execution_20250825"},{"name":"a","allowed_callers":["code_execution_20250825"]}],"messages":[{"content":[{"type":"container_upload"},{"type":"text"}]}]}`,
		want: `{"container":{"id":"c"},"tools":[{"name":"a","allowed_callers":["direct"]}],"messages":[{"content":[{"type":"text"}]}]}`},
	{name: "an MCP server and its toolset go together", api: anthropic,
		text: `{"mcp_servers":[{"name":"a"},{"name":"b","ok":1},{"name":"c","ok":1}],"tools":[{"type":"mcp_toolset","mcp_server_name":"a","ok":1},{"type":"mcp_toolset","mcp_server_name":"b"},{"type":"mcp_toolset","mcp_server_name":"c","ok":1}]}`,
		want: `{"mcp_servers":[{"name":"c","ok":1}],"tools":[{"type":"mcp_toolset","mcp_server_name":"c","ok":1}]}`},
	{name: "references go, and records stay", api: anthropic,
		text: `{"mcp_servers":[{"name":"s"}],"tools":[{"type":"x","name":"x"}],"messages":[{"content":[{"type":"server_tool_use","name":"x"},{"type":"mcp_tool_listing","mcp_server_name":"s"}]},{"content":[{"type":"tool_removal","tool":{"type":"tool_reference","name":"x"}},{"type":"tool_addition","tool":{"type":"mcp_toolset_reference","server_name":"s"}}]}]}`,
		want: `{"messages":[{"content":[{"type":"server_tool_use","name":"x"}]}]}`},
	{name: "a tool's input offers nothing", api: anthropic, text: `{"messages":[{"content":[{"type":"tool_use","input":{"tools":[{"type":"x"}],"tool":{"definition":{"type":"x"}}}}]}]}`},
	{name: "each request of a batch stands alone", api: anthropic,
		text: `{"requests":[{"params":{"tools":[{"type":"x"}],"tool_choice":{"type":"any"}}},{"params":{"tools":[{"name":"a"}],"tool_choice":{"type":"any"}}}]}`,
		want: `{"requests":[{"params":{}},{"params":{"tools":[{"name":"a"}],"tool_choice":{"type":"any"}}}]}`},
	{name: "nothing is left to say", api: anthropic, text: `{"messages":[{"content":[{"tool":{"definition":{"type":"x"}}}]}]}`, err: modeltools.ErrRefused},

	{name: "shell and search follow their settings", api: openAI,
		text: `{"tools":[{"type":"shell"},{"type":"shell","environment":{"type":"local"}},{"type":"shell","environment":{}},{"type":"tool_search"},{"type":"tool_search","execution":"client"}]}`,
		want: `{"tools":[{"type":"shell"},{"type":"shell","environment":{"type":"local"}},{"type":"tool_search","execution":"client"}]}`},
	{name: "a hosted choice and its output", api: openAI,
		text: `{"tools":[{"type":"web_search"},{"type":"function"}],"tool_choice":{"type":"web_search_preview"},"include":["web_search_call.action.sources","reasoning.encrypted_content"]}`,
		want: `{"tools":[{"type":"function"}],"tool_choice":"auto","include":["reasoning.encrypted_content"]}`},
	{name: "allowed tools are pruned", api: openAI,
		text: `{"tools":[{"type":"mcp","server_label":"a"},{"type":"mcp","server_label":"b","ok":1}],"tool_choice":{"type":"allowed_tools","mode":"required","tools":[{"type":"mcp","server_label":"a"},{"type":"mcp","server_label":"b"}]}}`,
		want: `{"tools":[{"type":"mcp","server_label":"b","ok":1}],"tool_choice":{"type":"allowed_tools","mode":"auto","tools":[{"type":"mcp","server_label":"b"}]}}`},
	{name: "no allowed tool is left", api: openAI,
		text: `{"tools":[{"type":"file_search"},{"type":"function"}],"tool_choice":{"type":"allowed_tools","tools":[{"type":"file_search"}]}}`,
		want: `{"tools":[{"type":"function"}],"tool_choice":"none"}`},
	{name: "a namespace is mended", api: openAI,
		text: `{"tools":[{"type":"tool_search"},{"type":"programmatic_tool_calling"},{"type":"namespace","tools":[{"type":"function","defer_loading":true,"allowed_callers":["programmatic","direct"]}]}]}`,
		want: `{"tools":[{"type":"namespace","tools":[{"type":"function","allowed_callers":["direct"]}]}]}`},
	{name: "an event's own request", api: openAI, text: `{"type":"session.update","session":{"tools":[{"type":"mcp"}],"a":1}}`, want: `{"type":"session.update","session":{"a":1}}`},
	{name: "chat search leaves the choice alone", api: openAI,
		text: `{"web_search_options":{},"tools":[{"type":"function"}],"tool_choice":"required"}`, want: `{"tools":[{"type":"function"}],"tool_choice":"required"}`},
	{name: "no chat search", api: openAI, text: `{"web_search_options":null,"tools":null,"input":[[1,2],"a"]}`},
	{name: "a permitted search model", api: openAI, text: `{"model":"gpt-4o-search-preview","web_search_options":{"ok":1}}`},
	{name: "a forbidden search model", api: openAI, text: `{"model":"gpt-4o-mini-search-preview-2025-03-11"}`, err: modeltools.ErrRefused},

	{name: "a second value", api: openAI, text: `{} {"tools":[]}`, err: rawjson.ErrSyntax},
	{name: "cut short", api: anthropic, text: `{"messages":[{"content":[`, err: rawjson.ErrSyntax},
	{name: "other repeated keys", api: anthropic, text: `{"a":1,"a":2,"tools":[{"input_schema":{"type":1,"Type":2}}]}`},
}

func TestFilter(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got, changed, err := modeltools.Filter(c.api, c.text, marked)
			if !errors.Is(err, c.err) || err == nil && (got != cmp.Or(c.want, c.text) || changed != (c.want != "")) {
				t.Errorf("got %s, %v, %v\nwant %s, %v", got, changed, err, c.want, c.err)
			}
		})
	}
}

func TestAmbiguousRequests(t *testing.T) {
	for api, texts := range map[modeltools.API][]string{
		anthropic: {
			`{"tools":[],"tools":[]}`, `{"toolſ":[]}`, `{"MCP_servers":[]}`, `{"messages":[],"messages":[]}`,
			`{"tools":{"type":"x"}}`, `{"tools":["x"]}`, `{"tools":[{"type":["x"]}]}`, `{"tools":[{"type":"x","type":"custom"}]}`,
			`{"tools":[{"Type":"x"}]}`, `{"messages":[{"Content":[]}]}`, `{"messages":[{"content":[{"tool":{},"tool":{}}]}]}`,
			`{"messages":[{"content":[{"tool_changes":[{"tool":{"Definition":{}}}]}]}]}`,
			`{"requests":[{"params":{},"params":{}}]}`, `{"requests":[{"params":{"Tools":[]}}]}`,
		},
		openAI: {
			`{"Input":[]}`, `{"model":"a","model":"b"}`, `{"Web_Search_Options":{}}`, `{"web_search_options":true}`,
			`{"input":[{"tools":[],"tools":[]}]}`, `{"input":[{"type":"additional_tools","type":"mcp_list_tools","tools":[]}]}`,
			`{"tools":[{"type":"shell","Environment":{}}]}`, `{"tools":[{"type":"shell","environment":{"type":"x","type":"local"}}]}`,
			`{"tools":[{"type":"tool_search","execution":"server","execution":"client"}]}`, `{"response":{"TOOLS":[]}}`,
		},
	} {
		for _, text := range texts {
			if _, _, err := modeltools.Filter(api, text, marked); !errors.Is(err, modeltools.ErrAmbiguous) {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
}

func TestNames(t *testing.T) {
	var got []string
	_, _, err := modeltools.Filter(openAI, `{"tools":[{"type":"web_search_preview_2025_03_11"},{"type":"web_search_2025_08_26"},
		{"type":"Web_Fetch_20250910"},{"type":"tool_search_tool_bm25"},{"type":"x_2025"},{"type":"FUNCTION"}],"web_search_options":{}}`,
		func(tool modeltools.Tool) bool {
			got = append(got, tool.Name)
			return true
		})
	want := []string{"web_search", "web_search", "web_fetch", "tool_search_tool_bm25", "x_2025", "function", "web_search"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

// chat is a request of 200 KiB that offers one permitted tool.
func chat(turns string) string {
	turn := `{"role":"user","content":[{"type":"text","text":"` + strings.Repeat(`some prose and a line break\n`, 35) + `"}]}`
	return `{"model":"m","tools":[{"type":"web_search_20250305","ok":1},{"type":"custom","name":"a"}],"` + turns + `":[` + strings.Repeat(turn+",", 190) + turn + `]}`
}

func TestNothingToRemoveAllocatesNothing(t *testing.T) {
	for api, text := range map[modeltools.API]string{anthropic: chat("messages"), openAI: chat("input")} {
		allocations := testing.AllocsPerRun(5, func() {
			asked := 0
			_, changed, err := modeltools.Filter(api, text, func(modeltools.Tool) bool { asked++; return true })
			if changed || err != nil || asked != 1 {
				t.Errorf("changed %v, asked %d times, %v", changed, asked, err)
			}
		})
		if allocations != 0 {
			t.Errorf("API %d: %v allocations", api, allocations)
		}
	}
}

func BenchmarkFilter(b *testing.B) {
	run := func(name, text string, removes bool) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, changed, err := modeltools.Filter(anthropic, text, marked); changed != removes || err != nil {
					b.Fatal(changed, err)
				}
			}
		})
	}
	run("untouched", chat("messages"), false)
	run("one removed", strings.Replace(chat("messages"), `"ok"`, `"no"`, 1), true)
	for _, n := range []int{100, 10_000} {
		tools := make([]string, n)
		for i := range tools {
			tools[i] = fmt.Sprintf(`{"name":"a%d"},{"type":"x","name":"b%[1]d","cache_control":{}}`, i)
		}
		run(fmt.Sprint(n, " removed"), `{"tools":[`+strings.Join(tools, ",")+`]}`, true)
	}
}
