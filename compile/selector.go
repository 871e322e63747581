package compile

import (
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/scan"
)

// Selector is a field of a request that annotations read.
type Selector struct {
	// Place is the selector's own in Annotators.Selectors.
	Place int
	From  Origin
	// Name is that of an argument or a header.
	Name string
	// Pointer leads to the field in a JSON body, for FromJSON and FromArgument.
	Pointer rawjson.Pointer
	// Selected is a FromJSON pointer's place among the results of Annotators.Selection.
	Selected int
	// Patterns holds every pattern tried on the field, or is nil.
	Patterns *scan.Set
}

// Origin is the part of a request that a Selector reads.
type Origin uint8

// The origins. The first three are in the body.
const (
	FromBodyText Origin = iota
	FromJSON
	FromArgument
	FromHeader
	FromHost
	FromPath
	FromMethod
	FromQuery
	FromSubject
)

// InBody reports whether the selector reads some of the body.
func (s *Selector) InBody() bool { return s.From <= FromArgument }

var fixedSelectors = map[string]Origin{
	"body_text": FromBodyText, "body_json": FromJSON, "user_subject": FromSubject,
	"target.host": FromHost, "target.path": FromPath, "target.method": FromMethod, "target.query": FromQuery,
}

// selectorDraft is a selector that is still gathering patterns.
type selectorDraft struct {
	*Selector
	patterns []*scan.Pattern
	places   map[string]int32
}

// selector returns nil for a field with a fault.
func (c *compiler) selector(field bundle.Field[string]) *selectorDraft {
	if !field.OK() {
		return nil
	}
	selector, err := parseSelector(field.Value)
	if err != nil {
		c.problems.Add(field.Position, err.Error(),
			"use body_text, body_json.PATH, args.NAME, headers.NAME, target.host, target.path, target.method, target.query or user_subject")
		return nil
	}
	identity := fmt.Sprintf("%d %q %q", selector.From, selector.Name, selector.Pointer)
	if draft, seen := c.selectors[identity]; seen {
		return draft
	}
	switch selector.From {
	case FromBodyText:
		c.BodyText = selector
	case FromJSON:
		selector.Selected = c.Selection.Add(selector.Pointer)
	}
	selector.Place = len(c.Selectors)
	c.Selectors = append(c.Selectors, selector)
	c.selectors[identity] = &selectorDraft{Selector: selector, places: map[string]int32{}}
	return c.selectors[identity]
}

func parseSelector(text string) (*Selector, error) {
	if origin, ok := fixedSelectors[text]; ok {
		return &Selector{From: origin}, nil
	}
	switch root, rest, _ := strings.Cut(text, "."); {
	case root == "args" && rest != "":
		return &Selector{From: FromArgument, Name: rest, Pointer: rawjson.Pointer{"params", "arguments", rest}}, nil
	case root == "headers" && httpguts.ValidHeaderFieldName(rest):
		return &Selector{From: FromHeader, Name: strings.ToLower(rest)}, nil
	case root == "body_json":
		if !strings.HasPrefix(rest, "/") {
			rest = "/" + strings.ReplaceAll(rest, ".", "/")
		}
		return &Selector{From: FromJSON, Pointer: rawjson.SplitPointer(rest)}, nil
	}
	return nil, fmt.Errorf("unknown field selector %q", text)
}
