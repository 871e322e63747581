package modeltools

import (
	"cmp"
	"strings"

	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rewrite"
)

func (r *removal) lacks(capability string) bool { return r.lost[handle{byCapability, capability}] }

func (r *removal) mendTool(o offer) rawjson.Value {
	if r.goes(o) {
		return ""
	}
	return mend(o.Definition, func(key string, value rawjson.Value) rawjson.Value {
		switch {
		case key == "tools" && o.Name == "namespace":
			return editElements(value, r.mendOptions)
		case key == "default_config":
			return r.mendOptions(value)
		case key == "configs":
			return editMembers(value, func(_ string, config rawjson.Value) rawjson.Value { return r.mendOptions(config) })
		}
		return r.mendOption(key, value)
	})
}

func (r *removal) mendOptions(options rawjson.Value) rawjson.Value {
	return mend(options, r.mendOption)
}

func (r *removal) mendOption(key string, value rawjson.Value) rawjson.Value {
	switch key {
	case "defer_loading":
		return unless(r.undefer, value)
	case "allowed_callers":
		return cmp.Or(editElements(value, func(caller rawjson.Value) rawjson.Value {
			name := undated(textOf(caller))
			return unless(name == codeExecution && r.lacks(name) || name == "programmatic" && r.lacks(programmatic), caller)
		}), `["direct"]`)
	}
	return value
}

// mendBlock drops the blocks that instruct the provider about a removed tool.
// Records of past calls stay: they may be signed, and the model may cite them.
func (r *removal) mendBlock(block rawjson.Value) rawjson.Value {
	switch textAt(block, "type") {
	case "container_upload":
		return unless(r.lacks(codeExecution), block)
	case "mcp_tool_listing":
		return unless(r.lost[handle{byServer, textAt(block, "mcp_server_name")}], block)
	case "tool_addition", "tool_removal":
		switch tool := member(block, "tool"); textAt(tool, "type") {
		case "tool_reference":
			return unless(r.lost[handle{byName, textAt(tool, "name")}], block)
		case "mcp_tool_reference", "mcp_toolset_reference":
			return unless(r.lost[handle{byServer, textAt(tool, "server_name")}], block)
		}
	}
	return block
}

func (r *removal) mendSetting(key string, value rawjson.Value) rawjson.Value {
	switch {
	case key == "tools" || key == "parallel_tool_calls" || key == "tool_choice" && r.noneLeft:
		return unless(r.noneLeft, value)
	case key == "tool_choice" && r.api == Anthropic:
		return r.mendAnthropicChoice(value)
	case key == "tool_choice":
		return r.mendOpenAIChoice(value)
	case key == "container" && r.lacks(codeExecution):
		return editMembers(value, without("skills"))
	case key == "include":
		return editElements(value, func(output rawjson.Value) rawjson.Value {
			tool, _, isToolOutput := strings.Cut(textOf(output), "_call.")
			return unless(isToolOutput && r.lacks(tool), output)
		})
	}
	return value
}

// A choice that forces a call is relaxed, or the model would be made to call a
// tool that the agent did not have in mind.
const automatic = `"auto"`

func (r *removal) mendAnthropicChoice(choice rawjson.Value) rawjson.Value {
	kind := textAt(choice, "type")
	if kind == "any" || kind == "tool" && r.lost[handle{byName, textAt(choice, "name")}] {
		return withMember(editMembers(choice, without("name")), "type", automatic)
	}
	return choice
}

func (r *removal) mendOpenAIChoice(choice rawjson.Value) rawjson.Value {
	if textOf(choice) == "required" || r.namesLostTool(choice) {
		return automatic
	}
	if textAt(choice, "type") != "allowed_tools" {
		return choice
	}
	allowed := member(choice, "tools")
	switch left := editElements(allowed, func(tool rawjson.Value) rawjson.Value { return unless(r.namesLostTool(tool), tool) }); left {
	case allowed:
		return choice
	case "":
		return `"none"`
	default:
		return withMember(withMember(choice, "tools", left), "mode", automatic)
	}
}

func (r *removal) namesLostTool(reference rawjson.Value) bool {
	name := capability(undated(textAt(reference, "type")))
	return r.lacks(name) || name == "mcp" && r.lost[handle{byServer, textAt(reference, "server_label")}]
}

// mend is editMembers for an object that stays even when nothing is left in it.
func mend(object rawjson.Value, edit memberEdit) rawjson.Value {
	return cmp.Or(editMembers(object, edit), "{}")
}

// withMember sets a member. An object in which the key is ambiguous stays as it
// is: the key offers no tool, so the provider may judge it.
func withMember(object rawjson.Value, key string, value rawjson.Value) rawjson.Value {
	edited, err := rewrite.Patch{Op: rewrite.Add, Path: rawjson.Pointer{key}, Value: string(value)}.Apply(string(object))
	if err != nil {
		return object
	}
	return rawjson.Value(edited)
}
