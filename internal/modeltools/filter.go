// Package modeltools finds the tools in a model request that the provider runs
// on its own side, and removes those that policy does not permit. What is left
// is a request that the provider accepts, with every other byte as it was sent.
package modeltools

import (
	"cmp"
	"errors"
	"strings"

	"github.com/sluice/sluice/internal/rawjson"
)

// API is a provider's family of request formats.
type API uint8

// The APIs.
const (
	Anthropic API = iota
	OpenAI
)

// The reasons for which a well-formed request cannot be filtered.
var (
	ErrAmbiguous = errors.New("a key that can offer a tool is repeated, spelt in another case or of the wrong type")
	ErrRefused   = errors.New("the request cannot go on without a tool that is not permitted")
)

// Filter removes from text, one JSON value, each provider-run tool that permits
// turns down. Malformed text gives one of rawjson's errors.
//
// An Anthropic MCP server is asked about twice under the name mcp_toolset, as its
// entry in mcp_servers and as its toolset, and stays only if both are permitted.
func Filter(api API, text string, permits func(Tool) bool) (edited string, changed bool, err error) {
	request, holder, err := filterRequest(api, rawjson.Value(text), permits)
	if err == nil && holder {
		request, err = filterHeld(api, request, permits)
	}
	if err != nil {
		return "", false, err
	}
	return string(request), string(request) != text, nil
}

// filterRequest filters one request, and reports whether it holds others.
func filterRequest(api API, request rawjson.Value, permits func(Tool) bool) (edited rawjson.Value, holder bool, err error) {
	var denied []offer
	w := walker{api: api}
	w.request(request, visitor{tool: func(o offer) rawjson.Value {
		if o.hosted && !permits(o.Tool) {
			denied = append(denied, o)
		}
		return o.Definition
	}})
	if w.err != nil {
		return "", false, w.err
	}
	if request, err = filterChatSearch(request, w.model, w.searchOptions, permits); err == nil && len(denied) > 0 {
		request, err = remove(api, request, denied)
	}
	return request, w.holder, err
}

// filterChatSearch deals with Chat Completions, where search is not among the
// tools: it is an option, or built into the model.
func filterChatSearch(request, model, options rawjson.Value, permits func(Tool) bool) (rawjson.Value, error) {
	name := strings.ToLower(textOf(model))
	builtIn := strings.Contains(name, "-search-preview") || strings.Contains(name, "-search-api")
	switch {
	case options == "" && !builtIn, permits(Tool{Name: webSearch, Definition: cmp.Or(options, "{}")}):
		return request, nil
	case builtIn:
		return "", ErrRefused
	}
	return editRequest(request, without("web_search_options")), nil
}

// filterHeld filters the requests of an Anthropic batch, or the one that an OpenAI event wraps.
func filterHeld(api API, holder rawjson.Value, permits func(Tool) bool) (rawjson.Value, error) {
	w := walker{api: api}
	filter := func(request rawjson.Value) rawjson.Value {
		edited, _, err := filterRequest(api, request, permits)
		w.fail(err)
		return edited
	}
	edited := editRequest(holder, func(key string, value rawjson.Value) rawjson.Value {
		switch {
		case api == OpenAI && (key == "session" || key == "response"):
			return filter(value)
		case api == Anthropic && key == "requests":
			return editElements(value, func(entry rawjson.Value) rawjson.Value {
				return w.editField(entry, "params", filter)
			})
		}
		return value
	})
	return edited, w.err
}
