package modeltools

import (
	"strings"

	"github.com/sluice/sluice/internal/rawjson"
)

// Tool is a tool that the provider would run.
type Tool struct {
	// Name is the tool's type in lower case, without its version date. Types that
	// name one capability, as web_search_preview and web_search do, share a Name.
	Name string
	// Definition is the object that offers the tool.
	Definition rawjson.Value
}

// The names that other parts of a request depend on.
const (
	webSearch     = "web_search"
	toolSearch    = "tool_search"
	mcpToolset    = "mcp_toolset"
	codeExecution = "code_execution"
	programmatic  = "programmatic_tool_calling"
)

// offer is any tool in a request, whoever runs it.
type offer struct {
	Tool
	hosted bool
	// isServer marks an entry of mcp_servers.
	isServer bool
}

// classify reads a tool's definition. A type that is not known to run at the
// client counts as the provider's, so that a new one starts out denied.
func (w *walker) classify(definition rawjson.Value) offer {
	o := offer{Definition: definition}
	kind := w.field(definition, "type")
	if w.expect(kind, rawjson.String) {
		stem := undated(textOf(kind))
		o.Name, o.hosted = capability(stem), !w.runsAtClient(stem, definition)
	}
	return o
}

func (w *walker) runsAtClient(stem string, definition rawjson.Value) bool {
	if w.api == Anthropic {
		switch stem {
		case "custom", "bash", "text_editor", "computer", "computer_toolset", "browser_toolset", "memory":
			return true
		}
		return false
	}
	switch stem {
	case "function", "custom", "namespace", "local_shell", "apply_patch", "computer", "computer_use_preview":
		return true
	case "shell":
		environment := w.field(definition, "environment")
		return !w.expect(environment, rawjson.Object) || textOf(w.field(environment, "type")) == "local"
	case toolSearch:
		return textOf(w.field(definition, "execution")) == "client"
	}
	return false
}

func capability(stem string) string {
	if stem = strings.ToLower(stem); stem == "web_search_preview" {
		return webSearch
	}
	return stem
}

// undated drops a version, which Anthropic writes _20250305 and OpenAI _2025_03_05.
func undated(kind string) string {
	for _, shape := range [...]string{"_00000000", "_0000_00_00"} {
		if cut := len(kind) - len(shape); cut > 0 && hasShape(kind[cut:], shape) {
			return kind[:cut]
		}
	}
	return kind
}

// hasShape reports whether text is shape with any digits in place of its zeros.
func hasShape(text, shape string) bool {
	for i := range len(shape) {
		if isDigit := text[i]-'0' <= 9; text[i] != shape[i] && (shape[i] != '0' || !isDigit) {
			return false
		}
	}
	return true
}
