package modeltools_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/modeltools"
	"github.com/sluice/sluice/internal/rawjson/jsontest"
)

type object = map[string]any

// oracle removes tools from a decoded request. It knows where tools stand and what
// goes with the last of them; the mending of particular tools is left to TestFilter.
type oracle struct{ removed, left int }

var clientTypes = []any{nil, "custom", "bash_20250124", "function", "local_shell"}

func (o *oracle) denies(definition any) bool {
	tool := definition.(object)
	if slices.Contains(clientTypes, tool["type"]) || tool["ok"] != nil {
		o.left++
		return false
	}
	o.removed++
	return true
}

// prune drops elements from a member, and reports whether that emptied it.
func prune(parent object, key string, drops func(any) bool) bool {
	list, _ := parent[key].([]any)
	if len(list) == 0 {
		return false
	}
	list = slices.DeleteFunc(list, drops)
	parent[key] = list
	return len(list) == 0
}

func (o *oracle) dropsBlock(value any) bool {
	block := value.(object)
	prune(block, "tool_changes", o.dropsBlock)
	tool, _ := block["tool"].(object)
	return tool != nil && o.denies(tool["definition"])
}

func (o *oracle) filter(request object) {
	if prune(request, "tools", o.denies) {
		delete(request, "tools")
	}
	prune(request, "messages", func(message any) bool { return prune(message.(object), "content", o.dropsBlock) })
	prune(request, "input", func(value any) bool {
		item := value.(object)
		return item["type"] != "mcp_list_tools" && prune(item, "tools", o.denies) && item["type"] == "additional_tools"
	})
	switch choice, _ := request["tool_choice"].(object); {
	case o.removed == 0:
	case o.left == 0:
		delete(request, "tools")
		delete(request, "tool_choice")
		delete(request, "parallel_tool_calls")
	case request["tool_choice"] == "required":
		request["tool_choice"] = "auto"
	case choice["type"] == "any":
		choice["type"] = "auto"
	}
}

type requests struct {
	*jsontest.Generator
	api modeltools.API
}

func (g requests) join(parts []string) string {
	space := g.Pick("", "", " ", "\n\t")
	return space + strings.Join(parts, space+","+g.Pick("", " ")) + space
}

// object takes keys and values in turn, and leaves out a member whose value is empty.
func (g requests) object(pairs ...string) string {
	var members []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			members = append(members, g.Quote(pair[0])+g.Pick(":", " : ")+pair[1])
		}
	}
	g.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return "{" + g.join(members) + "}"
}

func (g requests) array(element func() string, always ...string) string {
	for range g.IntN(4) {
		always = slices.Insert(always, g.IntN(len(always)+1), element())
	}
	return "[" + g.join(always) + "]"
}

func (g requests) tool() string {
	kind := g.Pick("custom", "bash_20250124", "web_search_20250305", "code_execution_20250825", "new")
	if g.api == openAI {
		kind = g.Pick("function", "local_shell", "web_search_preview_2025_03_11", "mcp", "new")
	}
	return g.object("type", g.Quote(kind), "ok", g.Pick("", "", "1"), "schema", g.Pick("", `{"tools":[{"type":"new"}]}`))
}

func (g requests) addition() string {
	return g.object("type", `"tool_addition"`, "tool", g.object("definition", g.tool()))
}

func (g requests) turn() string {
	if g.api == openAI {
		return g.object("type", g.Quote(g.Pick("additional_tools", "tool_search_output", "mcp_list_tools")), "tools", g.array(g.tool))
	}
	return g.object("content", g.array(func() string {
		return g.Pick(`{"type":"text"}`, g.addition(), g.object("type", `"compaction"`, "tool_changes", g.array(g.addition)))
	}))
}

func (g requests) request() string {
	turns, choice := "messages", g.Pick(`{"type":"any"}`, `{"type":"none"}`, "")
	if g.api == openAI {
		turns, choice = "input", g.Pick(`"required"`, `"none"`, "")
	}
	return g.object("tools", g.Pick("", g.array(g.tool)), turns, g.array(g.turn, `{"content":"hi"}`),
		"tool_choice", choice, "parallel_tool_calls", g.Pick("", "true"))
}

func decode(t *testing.T, text string) (value object) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func TestFilterAgreesWithOracle(t *testing.T) {
	permits := func(tool modeltools.Tool) bool { return decode(t, string(tool.Definition))["ok"] != nil }
	for seed := range uint64(3000) {
		g := requests{jsontest.New(seed), modeltools.API(seed % 2)}
		text := g.request()
		var o oracle
		want := decode(t, text)
		o.filter(want)
		got, changed, err := modeltools.Filter(g.api, text, permits)
		if err != nil || changed != (o.removed > 0) || !reflect.DeepEqual(decode(t, got), want) {
			t.Fatalf("seed %d: %s\ngot  %s, %v\nwant %v", seed, text, got, err, want)
		}
	}
}

// FuzzFilter checks that only well-formed JSON is passed on, and that it offers nothing.
func FuzzFilter(f *testing.F) {
	for _, c := range cases {
		f.Add(c.api == openAI, c.text)
	}
	f.Fuzz(func(t *testing.T, isOpenAI bool, text string) {
		api, denied := anthropic, 0
		if isOpenAI {
			api = openAI
		}
		deny := func(modeltools.Tool) bool { denied++; return false }
		got, changed, err := modeltools.Filter(api, text, deny)
		if err != nil {
			return
		}
		if !json.Valid([]byte(text)) || !json.Valid([]byte(got)) || changed != (denied > 0) {
			t.Fatalf("%q became %q after %d denials", text, got, denied)
		}
		if again, changed, err := modeltools.Filter(api, got, deny); changed || err != nil {
			t.Fatalf("%q became %q, and then %q, %v", text, got, again, err)
		}
	})
}
