package mcp

import (
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rewrite"
)

// maxListTTL is the longest, in milliseconds, that a client may keep a filtered
// list. Policy can change at any moment, and some of it goes by the clock.
const maxListTTL = 60_000

const byteOrderMark = "\uFEFF"

// FilterList hides the tools that shows turns down in a server's message, or in
// each of a batch. Any result with a tools array counts as a list, since a resumed
// stream does not say what was asked. Other messages are returned as they are.
//
// A list that is ambiguous or unreadable is replaced by an error response, so
// what is returned is always safe to pass on.
func FilterList(text string, shows func(tool string) bool) (edited string, changed bool) {
	c := rawjson.NewCursor(strings.TrimPrefix(text, byteOrderMark))
	message := c.Skip()
	if c.Err() != nil || !c.AtEnd() {
		if mayHoldList(text) {
			return withheld(text), true
		}
		return text, false
	}
	filter := func(message rawjson.Value) rawjson.Value { return filterMessage(message, shows) }
	if message.Kind() == rawjson.Array {
		edited = string(mapElements(message, filter))
	} else {
		edited = string(filter(message))
	}
	if edited == string(message) {
		return text, false
	}
	return edited, true
}

// mayHoldList reports whether a lenient reader could find a list in malformed
// text. A NUL is the mark of UTF-16 and UTF-32, and the last letter of the key
// is left out because it has a case beyond ASCII.
func mayHoldList(text string) bool {
	var arena rawjson.Arena
	return strings.Contains(text, "\x00") || strings.Contains(strings.ToLower(arena.Unescape(text)), `"tool`)
}

func withheld(text string) string {
	return Error(Read(text).ID, InternalError, "sluice withheld the server's answer, because it could not filter the tool list in it")
}

func filterMessage(message rawjson.Value, shows func(tool string) bool) rawjson.Value {
	if message.Kind() != rawjson.Object {
		return message
	}
	var tools rawjson.Value
	result, match := message.Member("result")
	if match == rawjson.Exact && result.Kind() == rawjson.Object {
		tools, match = result.Member("tools")
	}
	if match > rawjson.Exact {
		return rawjson.Value(withheld(string(message)))
	}
	if tools.Kind() != rawjson.Array {
		return message
	}
	shown := mapElements(tools, func(tool rawjson.Value) rawjson.Value {
		if name := member(tool, "name"); name.Kind() == rawjson.String && shows(textOf(name)) {
			return tool
		}
		return ""
	})
	edited := string(message)
	for _, patch := range append(cachePatches(result), set("tools", string(shown))) {
		var err error
		if edited, err = patch.Apply(edited); err != nil {
			return rawjson.Value(withheld(string(message)))
		}
	}
	return rawjson.Value(edited)
}

// cachePatches keeps a list that was filtered for one run out of shared caches.
// Lists of revisions before 2026-07-28 say nothing of caching, and need none.
func cachePatches(result rawjson.Value) (patches []rewrite.Patch) {
	ttl, hasTTL := result.Member("ttlMs")
	if _, hasScope := result.Member("cacheScope"); hasScope != rawjson.Missing || hasTTL != rawjson.Missing {
		patches = append(patches, set("cacheScope", `"private"`))
	}
	if ms, err := strconv.ParseFloat(string(ttl), 64); hasTTL != rawjson.Missing && (hasTTL != rawjson.Exact || err != nil || ms > maxListTTL) {
		patches = append(patches, set("ttlMs", strconv.Itoa(maxListTTL)))
	}
	return patches
}

func set(key, value string) rewrite.Patch {
	return rewrite.Patch{Op: rewrite.Add, Path: rawjson.Pointer{"result", key}, Value: value}
}

// mapElements edits an array's elements, dropping those that become empty.
func mapElements(array rawjson.Value, edit func(rawjson.Value) rawjson.Value) rawjson.Value {
	var kept []string
	changed := false
	c := array.Cursor()
	for range c.Elements() {
		element := c.Skip()
		edited := edit(element)
		if changed = changed || edited != element; edited != "" {
			kept = append(kept, string(edited))
		}
	}
	if !changed {
		return array
	}
	return rawjson.Value("[" + strings.Join(kept, ",") + "]")
}
