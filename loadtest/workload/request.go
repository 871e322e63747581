package workload

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const httpsPort = "443"

// request is one request in the making.
type request struct {
	dice
	serial int
	// rules indexes the rules that can apply: the content rule, which is first,
	// and those that govern this request's host and tool.
	rules []int
	// tool is empty for a model request.
	tool      string
	arguments []argument
	facts     facts
	// secret is the detector whose sample the body will hold, if any.
	secret Detector
	body   body
}

type argument struct {
	name, value string
	// bare is true of a number or boolean, which JSON leaves unquoted.
	bare bool
}

func newRequest(d dice, serial int) *request {
	return &request{dice: d, serial: serial, rules: []int{0}, facts: facts{
		methodField: "POST",
		pathField:   "/v1/messages",
		queryField:  "",
		portField:   httpsPort,
	}}
}

func (r *request) aimAtHost(rules []Rule, at int, a aim) {
	rule := rules[at]
	r.rules = append(r.rules, at)
	r.facts[hostField] = rule.host
	switch a {
	case partnerPath:
		r.trigger(rule.Statements[partnerStamp])
	case forbiddenHost:
		r.trigger(r.pick(slices.DeleteFunc(slices.Clone(rule.Statements), func(s Statement) bool { return !s.Forbid })...))
	}
}

func (r *request) aimAtTool(rules []Rule, at int, a aim) {
	rule := rules[at]
	r.rules = append(r.rules, at)
	if a != partnerPath && a != forbiddenHost {
		r.facts[pathField] = "/mcp"
	}
	switch a {
	case unknownTool:
		r.tool = rule.tools.get + "_all"
	case unmetGrant:
		r.call(rule, rule.tools.write)
		unmet := r.pick(rule.Statements[writeGrant].Tests...)
		r.set(unmet, unmet.fails)
	case forbiddenCall, longListing:
		statement := rule.Statements[limitCap]
		if a == forbiddenCall {
			statement = rule.Statements[r.pick(writeForbid, readForbid)]
		}
		r.call(rule, r.pick(statement.Tools...))
		r.trigger(statement)
	default:
		r.call(rule, r.pick(rule.tools.get, rule.tools.list, rule.tools.write, rule.tools.write))
	}
}

func (r *request) aimAtContent(policy Policy, a aim) {
	switch a {
	case personalData:
		r.set(hasPersonal, hasPersonal.holds)
	case leakedSecret:
		r.secret = r.pick(policy.Secrets...)
		r.facts[secretField] = "true"
	}
}

// call gives the request arguments that meet the tool's grant and trip nothing.
func (r *request) call(rule Rule, tool string) {
	r.tool = tool
	for _, statement := range rule.Statements {
		switch {
		case !statement.covers(tool):
		case !statement.Forbid && statement.Effect == "":
			r.trigger(statement)
		default:
			r.avoid(statement)
		}
	}
}

func (r *request) trigger(s Statement) {
	for _, t := range s.Tests {
		r.set(t, t.holds)
	}
}

func (r *request) avoid(s Statement) {
	for _, t := range s.Tests {
		if leftOut := t.Optional && r.oneIn(2); t.fails != "" && !leftOut {
			r.set(t, t.fails)
		}
	}
}

// set gives the field that t reads a value made from the template.
func (r *request) set(t Test, template string) {
	value := r.fill(template)
	r.facts[t.Field] = value
	name, isArgument := strings.CutPrefix(t.Field, "args.")
	if !isArgument {
		return
	}
	name, isLength := strings.CutSuffix(name, "_len")
	name, isNumeral := strings.CutSuffix(name, "_num")
	if isLength {
		r.facts[t.Field] = strconv.Itoa(utf8.RuneCountInString(value))
	}
	bare := t.Op == IsTrue || t.Op == AtMost && !isLength && !isNumeral
	r.arguments = slices.DeleteFunc(r.arguments, func(a argument) bool { return a.name == name })
	r.arguments = append(r.arguments, argument{name, value, bare})
}
