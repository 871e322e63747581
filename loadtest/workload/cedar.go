package workload

import (
	"fmt"
	"strconv"
	"strings"
)

// cedarWriter spells one rule's statements in Cedar, choosing at random among
// the ways that people write the same thing.
type cedarWriter struct {
	dice
	// sets are the lists that the statements read from context.data, as
	// "name: [members]".
	sets []string
	// withoutData keeps every list in its statement.
	withoutData bool
}

func (w *cedarWriter) statement(s Statement) string {
	scope, guard := w.tools(s.Tools)
	return w.confined(s, scope, guard)
}

// confined spells a statement whose scope, or else guard, names its tools.
func (w *cedarWriter) confined(s Statement, scope, guard string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "@id(%q)\n", s.ID)
	if s.Effect != "" {
		fmt.Fprintf(&text, "@apf_effect(%q)\n", s.Effect)
	}
	if s.ReportsSecret {
		fmt.Fprintf(&text, "@apf_finding(%q)\n", secretFinding)
	}
	keyword := "permit"
	if s.Forbid {
		keyword = "forbid"
	}
	fmt.Fprintf(&text, "%s (principal, %s)%s;", keyword, scope, w.clauses(guard, s.Tests))
	return text.String()
}

// tools confines a statement to its tools, in the scope or else in a guard.
func (w *cedarWriter) tools(tools []string) (scope, guard string) {
	const open = "action, resource"
	if len(tools) == 0 {
		return open, ""
	}
	actions, resources := formatEach("APF::Action::%q", tools), formatEach("APF::Tool::%q", tools)
	switch style := w.IntN(10); {
	case style < 4 && len(tools) == 1:
		return "action == " + actions[0] + ", resource", ""
	case style < 6 && len(tools) == 1:
		return "action, resource == " + resources[0], ""
	case style < 7:
		return "action in " + set(actions) + ", resource", ""
	default:
		return open, w.pick(
			equalsAny("action", actions), equalsAny("resource", resources),
			"action in "+set(actions), set(resources)+".contains(resource)")
	}
}

// clauses keeps the tests in order after the guard, so that none reads an
// argument of another tool's call.
func (w *cedarWriter) clauses(guard string, tests []Test) string {
	var text strings.Builder
	var pending []string
	endWhen := func() {
		if len(pending) > 0 {
			fmt.Fprintf(&text, "\nwhen { %s }", strings.Join(pending, " && "))
			pending = nil
		}
	}
	if guard != "" {
		pending = append(pending, guard)
	}
	for _, t := range tests {
		if t.Negated && !t.Optional && !w.oneIn(3) {
			endWhen()
			t.Negated = false
			fmt.Fprintf(&text, "\nunless { %s }", w.test(t))
			continue
		}
		if w.oneIn(4) {
			endWhen()
		}
		pending = append(pending, w.test(t))
	}
	endWhen()
	return text.String()
}

func (w *cedarWriter) test(t Test) string {
	condition := w.comparison(t)
	switch {
	case t.Negated && t.Op == AtMost:
		condition = fmt.Sprintf("context.%s > %d", t.Field, t.Limit)
	case t.Negated:
		condition = "!(" + condition + ")"
	}
	if !t.Optional {
		return condition
	}
	present := "context.args has " + strings.TrimPrefix(t.Field, "args.")
	if w.oneIn(3) {
		return fmt.Sprintf("(if %s then %s else false)", present, condition)
	}
	return present + " && " + condition
}

func (w *cedarWriter) comparison(t Test) string {
	field := "context." + t.Field
	switch t.Op {
	case OneOf:
		return w.membership(field, formatEach("%q", t.Values))
	case HasPrefix:
		return fmt.Sprintf("%s like %q", field, t.Values[0]+"*")
	case HasSuffix:
		return fmt.Sprintf("%s like %q", field, "*"+t.Values[0])
	case AtMost:
		return w.pick(fmt.Sprintf("%s <= %d", field, t.Limit), fmt.Sprintf("%s < %d", field, t.Limit+1))
	default:
		return w.pick(field, field, field+" == true")
	}
}

func (w *cedarWriter) membership(field string, members []string) string {
	switch {
	case !w.withoutData && w.oneIn(3):
		name := "allowed" + strconv.Itoa(len(w.sets))
		w.sets = append(w.sets, name+": "+set(members))
		return fmt.Sprintf("context.data.%s.contains(%s)", name, field)
	case len(members) == 1:
		return w.pick(field+" == "+members[0], field+" == "+members[0], members[0]+" == "+field)
	default:
		return w.pick(equalsAny(field, members), set(members)+".contains("+field+")")
	}
}

func equalsAny(subject string, values []string) string {
	either := subject + " == " + strings.Join(values, " || "+subject+" == ")
	if len(values) > 1 {
		return "(" + either + ")"
	}
	return either
}

func set(members []string) string { return "[" + strings.Join(members, ", ") + "]" }

func formatEach(format string, values []string) []string {
	formatted := make([]string, len(values))
	for i, value := range values {
		formatted[i] = fmt.Sprintf(format, value)
	}
	return formatted
}
