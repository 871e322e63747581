package modeltools

import (
	"cmp"
	"strings"

	"github.com/sluice/sluice/internal/rawjson"
)

// removal is what a request loses, and so what else in it must be mended.
type removal struct {
	api    API
	denied map[rawjson.Value]bool
	// lost holds each handle that a removed tool had and no remaining tool has.
	lost map[handle]bool
	// undefer is set when nothing is left that could load a deferred tool.
	undefer  bool
	noneLeft bool
}

// handle is a way for one part of a request to refer to a tool.
type handle struct {
	by   referent
	name string
}

type referent uint8

const (
	byCapability referent = iota
	byName
	byServer
)

// remove takes the denied tools out of a request that has been walked without fault.
func remove(api API, request rawjson.Value, denied []offer) (rawjson.Value, error) {
	r := removal{api: api, denied: map[rawjson.Value]bool{}, lost: map[handle]bool{}}
	for _, o := range denied {
		r.denied[o.Definition] = true
		for _, h := range o.handles() {
			r.lost[h] = true
		}
	}
	r.survey(request)
	if api == Anthropic {
		request = editRequest(request, r.moveBreakpoints)
	}
	w := walker{api: api}
	if request = w.request(request, visitor{tool: r.mendTool, block: r.mendBlock}); w.err != nil {
		return "", w.err
	}
	return editRequest(request, r.mendSetting), nil
}

func (o offer) handles() []handle {
	handles := []handle{{byCapability, o.Name}}
	switch {
	case o.isServer:
		return append(handles, handle{byServer, textAt(o.Definition, "name")})
	case o.Name == mcpToolset:
		return append(handles, handle{byServer, textAt(o.Definition, "mcp_server_name")})
	case o.Name == "mcp":
		return append(handles, handle{byServer, textAt(o.Definition, "server_label")})
	}
	return append(handles, handle{byName, textAt(o.Definition, "name")})
}

// goes reports whether a tool is denied, or is the partner of one that is.
func (r *removal) goes(o offer) bool {
	return r.denied[o.Definition] && o.hosted || o.Name == mcpToolset && r.lost[o.handles()[1]]
}

// survey looks at the tools that stay.
func (r *removal) survey(request rawjson.Value) {
	var left []offer
	w := walker{api: r.api}
	w.request(request, visitor{tool: func(o offer) rawjson.Value {
		if !r.goes(o) {
			left = append(left, o)
		}
		return o.Definition
	}})
	hadSearch, hasSearch, allDeferred := false, false, true
	for h := range r.lost {
		hadSearch = hadSearch || h.by == byCapability && strings.HasPrefix(h.name, toolSearch)
	}
	for _, o := range left {
		for _, h := range o.handles() {
			if h.by != byServer || r.api == OpenAI {
				delete(r.lost, h)
			}
		}
		hasSearch = hasSearch || strings.HasPrefix(o.Name, toolSearch)
		allDeferred = allDeferred && (o.isServer || isDeferred(o.Definition))
	}
	r.undefer = allDeferred || hadSearch && !hasSearch
	r.noneLeft = len(left) == 0
}

func isDeferred(definition rawjson.Value) bool {
	return member(cmp.Or(member(definition, "default_config"), definition), "defer_loading") == "true"
}

// moveBreakpoints gives a removed tool's cache breakpoint to the nearest tool
// before it that is in the prompt, unless that has its own.
func (r *removal) moveBreakpoints(key string, tools rawjson.Value) rawjson.Value {
	if key != "tools" {
		return tools
	}
	inherited := map[int]rawjson.Value{}
	w := walker{api: r.api}
	i, heir := 0, 0
	w.list(tools, func(definition rawjson.Value) rawjson.Value {
		i++
		if !r.goes(w.classify(definition)) {
			if r.undefer || !isDeferred(definition) {
				heir = i
			}
		} else if breakpoint := member(definition, "cache_control"); breakpoint.Kind() == rawjson.Object {
			inherited[heir] = cmp.Or(inherited[heir], breakpoint)
		}
		return definition
	})
	i = 0
	return w.list(tools, func(definition rawjson.Value) rawjson.Value {
		if i++; inherited[i] == "" || member(definition, "cache_control").Kind() == rawjson.Object {
			return definition
		}
		return withMember(definition, "cache_control", inherited[i])
	})
}
