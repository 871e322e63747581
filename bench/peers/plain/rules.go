package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cedar-policy/cedar-go"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

type rule struct {
	bundle.Rule
	set *cedar.PolicySet
}

func newRules(b *bundle.Bundle) ([]rule, error) {
	rules := make([]rule, len(b.Rules))
	for i, written := range b.Rules {
		set, err := cedar.NewPolicySetFromBytes(written.Name, []byte(written.Definition.Value))
		if err != nil {
			return nil, err
		}
		rules[i] = rule{written, set}
	}
	return rules, nil
}

// judge asks each rule in turn. It returns the reason for a denial, if there is
// one, and the statements that decided.
func judge(rules []rule, request cedar.Request, c *call) (denial string, fired []*cedar.Policy) {
	granted := c == nil
	for i := range rules {
		r := &rules[i]
		denial, statements := r.judge(request)
		if denial != "" {
			return denial, statements
		}
		granted = granted || r.grants() && len(statements) > 0
		fired = append(fired, statements...)
	}
	if granted {
		return "", fired
	}
	for i := range rules {
		if r := &rules[i]; r.grants() && strings.Contains(r.Name, c.tool) {
			return fmt.Sprintf("%s: conditions not met for %s", r.Name, c.tool), nil
		}
	}
	return "no grant for " + c.tool, nil
}

func (r *rule) grants() bool { return r.Role.Value == bundle.RoleCapability }

func (r *rule) judge(request cedar.Request) (denial string, fired []*cedar.Policy) {
	if r.Data.Given {
		attributes := request.Context.Map()
		attributes["data"] = r.Data.Value
		request.Context = cedar.NewRecord(attributes)
	}
	_, diagnostic := cedar.Authorize(r.set, nil, request)
	for _, reason := range diagnostic.Reasons {
		fired = append(fired, r.set.Get(reason.PolicyID))
	}
	slices.SortFunc(fired, func(a, b *cedar.Policy) int { return cmp.Compare(a.Position().Offset, b.Position().Offset) })
	if len(fired) > 0 && fired[0].Effect() == cedar.Forbid {
		return r.label(fired[0]), fired
	}
	for _, failure := range diagnostic.Errors {
		if statement := r.set.Get(failure.PolicyID); statement.Effect() == cedar.Forbid {
			return r.label(statement) + ": evaluation error", nil
		}
	}
	return "", fired
}

func (r *rule) label(statement *cedar.Policy) string {
	return r.Name + "/" + annotationOf(statement, "id")
}

// newCedarRequest leaves out of the context what no workload reads, such as body_text.
func newCedarRequest(target *middlewarev1.HttpRequestTarget, c *call, annotations cedar.RecordMap) cedar.Request {
	action, tool, arguments := "invoke", "__none__", cedar.RecordMap{}
	if c != nil {
		action, tool, arguments = c.tool, c.tool, cedarArguments(c.arguments)
	}
	return cedar.Request{
		Principal: cedar.NewEntityUID("APF::User", ""),
		Action:    cedar.NewEntityUID("APF::Action", cedar.String(action)),
		Resource:  cedar.NewEntityUID("APF::Tool", cedar.String(tool)),
		Context: cedar.NewRecord(cedar.RecordMap{
			"target_host":   cedar.String(target.GetHost()),
			"target_method": cedar.String(target.GetMethod()),
			"target_path":   cedar.String(target.GetPath()),
			"request":       cedar.NewRecord(cedar.RecordMap{"query": cedar.String(target.GetQuery()), "port": cedar.Long(target.GetPort())}),
			"annotations":   cedar.NewRecord(annotations),
			"args":          cedar.NewRecord(arguments),
		}),
	}
}

func cedarArguments(arguments map[string]any) cedar.RecordMap {
	record := cedar.RecordMap{}
	for key, value := range arguments {
		name := cedar.String(key)
		switch value := value.(type) {
		case bool:
			record[name] = cedar.Boolean(value)
		case float64:
			record[name] = cedar.Long(value)
		case string:
			record[name], record[name+"_len"] = cedar.String(value), cedar.Long(utf8.RuneCountInString(value))
			if number, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64); err == nil {
				record[name+"_num"] = cedar.Long(number)
			}
		}
	}
	return record
}

func annotationOf(statement *cedar.Policy, key string) string {
	for _, annotation := range statement.AST().Annotations {
		if string(annotation.Key) == key {
			return string(annotation.Value)
		}
	}
	return ""
}
