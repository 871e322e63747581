package modeltools

import (
	"cmp"

	"github.com/sluice/sluice/internal/rawjson"
)

// walker knows every place in a request where a tool can be offered. It reads
// the conversation, which is nearly all of a request, in one pass.
type walker struct {
	api API
	err error
	// What the walk passed at the top of the request.
	model, searchOptions rawjson.Value
	holder               bool
}

// visitor edits what a walk finds.
type visitor struct {
	tool func(offer) rawjson.Value
	// block, if set, edits each block of an Anthropic conversation.
	block func(rawjson.Value) rawjson.Value
}

// The keys that lead to tools, at each level.
var (
	requestKeys = [...][]string{
		Anthropic: {"tools", "messages", "mcp_servers", "requests"},
		OpenAI:    {"tools", "input", "model", "web_search_options", "session", "response"},
	}
	messageKeys = []string{"content"}
	blockKeys   = []string{"tool", "tool_changes"}
	itemKeys    = []string{"tools"}
)

func (w *walker) request(request rawjson.Value, v visitor) rawjson.Value {
	c := request.Cursor()
	edited := w.members(&c, requestKeys[w.api], func(key string) rawjson.Value {
		switch key {
		case "messages":
			return w.conversation(&c, func() rawjson.Value { return w.message(&c, v) })
		case "input":
			return w.conversation(&c, func() rawjson.Value { return w.item(&c, v) })
		}
		return w.setting(key, c.Skip(), v)
	})
	if c.Err() != nil || !c.AtEnd() {
		w.err = cmp.Or(c.Err(), rawjson.ErrSyntax)
	}
	if w.err != nil {
		return ""
	}
	return inPlaceOf(request, edited)
}

func (w *walker) setting(key string, value rawjson.Value, v visitor) rawjson.Value {
	switch key {
	case "tools":
		return w.list(value, func(definition rawjson.Value) rawjson.Value { return v.tool(w.classify(definition)) })
	case "mcp_servers":
		return w.list(value, func(server rawjson.Value) rawjson.Value {
			return v.tool(offer{Name: mcpToolset, Definition: server, hosted: true, isServer: true})
		})
	case "model":
		w.model = value
	case "web_search_options":
		w.searchOptions = unless(!w.expect(value, rawjson.Object), value)
	default:
		w.holder = true
	}
	return value
}

// list edits an array of definitions.
func (w *walker) list(list rawjson.Value, edit func(rawjson.Value) rawjson.Value) rawjson.Value {
	w.expect(list, rawjson.Array)
	return editElements(list, func(definition rawjson.Value) rawjson.Value {
		if !w.expect(definition, rawjson.Object) {
			return definition
		}
		return edit(definition)
	})
}

// conversation edits the turns, of which a provider needs at least one.
func (w *walker) conversation(c *rawjson.Cursor, turn func() rawjson.Value) rawjson.Value {
	turns := spliceElements(c, turn)
	if turns == "" {
		w.fail(ErrRefused)
	}
	return turns
}

func (w *walker) message(c *rawjson.Cursor, v visitor) rawjson.Value {
	emptied := false
	message := w.members(c, messageKeys, func(string) rawjson.Value {
		content := spliceElements(c, func() rawjson.Value { return w.block(c, v, true) })
		emptied = content == ""
		return content
	})
	return unless(emptied, message)
}

// block goes by a block's keys and not by its type, which may come after them.
// A compaction block holds further blocks, which hold none.
func (w *walker) block(c *rawjson.Cursor, v visitor, outermost bool) rawjson.Value {
	withdrawn := false
	block := w.members(c, blockKeys, func(key string) rawjson.Value {
		switch {
		case key == "tool":
			return w.editField(c.Skip(), "definition", func(definition rawjson.Value) rawjson.Value {
				if w.expect(definition, rawjson.Object) {
					definition = v.tool(w.classify(definition))
				}
				withdrawn = definition == ""
				return definition
			})
		case outermost:
			return cmp.Or(spliceElements(c, func() rawjson.Value { return w.block(c, v, false) }), "[]")
		}
		return c.Skip()
	})
	if withdrawn || v.block == nil {
		return unless(withdrawn, block)
	}
	return v.block(block)
}

// item edits an item of a Responses request's input.
func (w *walker) item(c *rawjson.Cursor, v visitor) rawjson.Value {
	hasTools := false
	item := w.members(c, itemKeys, func(string) rawjson.Value {
		hasTools = true
		return c.Skip()
	})
	if !hasTools || item == "" {
		return item
	}
	kind := textOf(w.field(item, "type"))
	if kind == "mcp_list_tools" { // a record of what a server said, which offers nothing
		return item
	}
	emptied := false
	item = w.editField(item, "tools", func(tools rawjson.Value) rawjson.Value {
		tools = w.setting("tools", tools, v)
		emptied = tools == ""
		return cmp.Or(tools, "[]")
	})
	// A search's output stays even when empty, because its call needs an answer.
	return unless(emptied && kind == "additional_tools", item)
}

// members edits the members that have one of the keys, each of which must be unambiguous.
func (w *walker) members(c *rawjson.Cursor, keys []string, edit func(key string) rawjson.Value) rawjson.Value {
	var seen uint
	return spliceMembers(c, func(sent rawjson.Value) rawjson.Value {
		for i, key := range keys {
			switch match := sent.Matches(key); {
			case match == rawjson.Exact && seen&(1<<i) == 0:
				seen |= 1 << i
				return edit(key)
			case match != rawjson.Missing:
				w.fail(ErrAmbiguous)
			}
		}
		return c.Skip()
	})
}

// editField edits an object's member, whose key must be unambiguous.
func (w *walker) editField(object rawjson.Value, key string, edit func(rawjson.Value) rawjson.Value) rawjson.Value {
	c := object.Cursor()
	return w.members(&c, []string{key}, func(string) rawjson.Value { return edit(c.Skip()) })
}

// field returns an object's member, whose key must be unambiguous.
func (w *walker) field(object rawjson.Value, key string) rawjson.Value {
	value, match := object.Member(key)
	if match > rawjson.Exact {
		w.fail(ErrAmbiguous)
	}
	return value
}

// expect reports whether value is of the kind. It may also be absent or null;
// what a provider would make of anything else is unknown.
func (w *walker) expect(value rawjson.Value, kind rawjson.Kind) bool {
	if value.Kind() != kind && value.Kind() > rawjson.Null {
		w.fail(ErrAmbiguous)
	}
	return value.Kind() == kind
}

func (w *walker) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}
