package pipeline

import (
	"strings"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/eval"
)

// The action and resource of a request that is no tool call.
const (
	plainAction   = "invoke"
	plainResource = "__none__"
)

// inputs is a Decider as Cedar statements see it.
type inputs Decider

// records are the Cedar records whose attributes are read from the request on
// demand. A Decider makes them once.
type records struct{ args, sentArgs, headers eval.Value }

// bindEnv starts an evaluation in which nothing has been read yet.
func (d *Decider) bindEnv() {
	d.makeRecords()
	d.env.Bind(&d.snapshot.Layout, (*inputs)(d))
}

func (d *Decider) makeRecords() {
	if d.records.args.Kind() != eval.KindRecord {
		d.records = records{eval.Record((*arguments)(d)), eval.Record((*sentArguments)(d)), eval.Record((*headers)(d))}
	}
}

func (d *Decider) toolOr(otherwise string) string {
	if d.decision.IsCall {
		return d.decision.Tool
	}
	return otherwise
}

// Load implements eval.Source.
func (in *inputs) Load(field eval.Field) eval.Value {
	d := (*Decider)(in)
	switch field {
	case compile.FieldPrincipal:
		return compile.UserType.Entity(d.request.subject())
	case compile.FieldAction:
		return compile.ActionType.Entity(d.action())
	case compile.FieldResource:
		return compile.ToolType.Entity(d.toolOr(plainResource))
	case compile.FieldBodyText:
		return eval.String(d.bodies().text())
	case compile.FieldHasToolName:
		return eval.Bool(d.decision.IsCall)
	case compile.FieldHost:
		return d.request.ofTarget(d.decision.Host)
	case compile.FieldMethod:
		return d.request.ofTarget(d.decision.Method)
	case compile.FieldPath:
		return d.request.ofTarget(d.path())
	case compile.FieldScheme:
		return d.request.ofTarget(d.request.Scheme)
	case compile.FieldArgs:
		return d.records.args
	case compile.FieldFacts:
		return d.facts()
	case compile.FieldQuery:
		return eval.String(d.queries().text())
	case compile.FieldPort:
		return eval.Long(int64(d.request.Port))
	case compile.FieldHeaders:
		return d.records.headers
	case compile.FieldSandboxID:
		return eval.String(d.request.SandboxID)
	case compile.FieldMCPMethod:
		if method, certain := d.body.Method(); certain {
			return eval.String(method)
		}
		return eval.Unreadable("receivers could find different methods in the body")
	case compile.FieldTime:
		return eval.Long(d.time().Unix())
	case compile.FieldHour:
		return eval.Long(int64(d.time().Hour()))
	case compile.FieldWeekday:
		return d.weekday()
	case compile.FieldNamespace:
		return eval.String(d.request.Run.Namespace)
	case compile.FieldAgent:
		return eval.String(d.request.Run.Agent)
	case compile.FieldAct:
		return eval.String(d.request.Run.Act)
	}
	return d.annotate(&d.snapshot.Annotations[field-compile.FirstAnnotation])
}

// weekday counts from 1 on Monday.
func (d *Decider) weekday() eval.Value { return eval.Long(int64(d.time().Weekday()+6)%7 + 1) }

// Raised implements eval.Source.
func (in *inputs) Raised() []eval.Field { return (*Decider)(in).raisedFlags() }

// headers is context.request.headers.
type headers Decider

// Attribute joins a header's lines. Like HTTP, it ignores the name's case.
func (h *headers) Attribute(_ *eval.Env, name string) eval.Value {
	lines := (*Decider)(h).headerValues(make([]string, 0, 4), name)
	if len(lines) == 0 {
		return eval.Absent()
	}
	return eval.String(strings.Join(lines, ", "))
}

func (h *headers) Names(*eval.Env) (names []string) {
	for _, header := range h.request.Headers {
		names = append(names, strings.ToLower(header.Name))
	}
	return names
}

func (d *Decider) headerValues(dst []string, name string) []string {
	for _, header := range d.request.Headers {
		if len(header.Name) == len(name) && strings.EqualFold(header.Name, name) {
			dst = append(dst, header.Value)
		}
	}
	return dst
}
