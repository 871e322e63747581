package pipeline

import (
	"cmp"
	"strconv"
	"unsafe"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/bounds"
	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
)

// question is what tool policies are asked about one request.
type question struct {
	// governs says that they, and not capability rules, give the request its permit.
	governs bool
	server  *compile.Server
	// action is empty where nothing needs a permit. If onServer is set, it is an MCP
	// method, which may be spelt like one of the other actions.
	action   string
	onServer bool
	listing  bool
	// providerTool is the one in question, within a model request.
	providerTool string
	// filtered is a model request's text without the tools that are not permitted, or empty.
	filtered string

	arguments rawjson.Value
	// wholeArguments picks the arguments as sent, over their bounded form.
	wholeArguments, hidSomething bool
}

// toolInputs is a Decider as the statements of tool policies see it.
type toolInputs Decider

// Raised implements eval.Source. Tool policies have no flags.
func (*toolInputs) Raised() []eval.Field { return nil }

// Load implements eval.Source.
func (in *toolInputs) Load(field eval.Field) eval.Value {
	d, t, run := (*Decider)(in), &in.tools, &in.request.Run
	switch field {
	case compile.ToolFieldPrincipal:
		version := strconv.AppendInt(make([]byte, 0, 20), run.Version, 10)
		return compile.AgentEntity.Entity(t.id(run.Namespace, "/", run.Agent, "@", string(version)))
	case compile.ToolFieldNamespace:
		return eval.String(run.Namespace)
	case compile.ToolFieldAgent:
		return eval.String(run.Agent)
	case compile.ToolFieldVersion:
		return eval.Long(run.Version)
	case compile.ToolFieldRun:
		return eval.String(d.request.SandboxID)
	case compile.ToolFieldWorker:
		return eval.String(t.id(d.request.SandboxID, "-0"))
	case compile.ToolFieldAct:
		return eval.String(run.Act)
	case compile.ToolFieldAction:
		return compile.ActionEntity.Entity(t.action)
	case compile.ToolFieldPhase:
		if t.listing {
			return eval.String("list")
		}
		return eval.String("call")
	case compile.ToolFieldTime:
		return eval.Long(d.time().Unix())
	case compile.ToolFieldHour:
		return eval.Long(int64(d.time().Hour()))
	case compile.ToolFieldWeekday:
		return d.weekday()
	case compile.ToolFieldFacts:
		return d.facts()
	}
	switch {
	case t.onServer:
		return in.ofServer(field)
	case t.action == callAction:
		return in.ofCall(field)
	case t.action == httpAction:
		return in.ofURL(field)
	}
	return in.ofProviderTool(field)
}

func (in *toolInputs) ofServer(field eval.Field) eval.Value {
	switch server := in.tools.server; field {
	case compile.ToolFieldResource, compile.ToolFieldWithin:
		return compile.ServerEntity.Entity(server.Name)
	case compile.ToolFieldName:
		return eval.String(server.Name)
	case compile.ToolFieldKind:
		return eval.String(server.CedarKind())
	}
	return in.otherwise(field)
}

func (in *toolInputs) ofCall(field eval.Field) eval.Value {
	switch server := in.tools.server; field {
	case compile.ToolFieldResource:
		return compile.ToolEntity.Entity(in.tools.id(server.Name, "/", in.decision.Tool))
	case compile.ToolFieldWithin:
		return compile.ServerEntity.Entity(server.Name)
	case compile.ToolFieldServer:
		return eval.String(server.Name)
	case compile.ToolFieldName:
		return eval.String(in.decision.Tool)
	}
	return in.otherwise(field)
}

func (in *toolInputs) ofURL(field eval.Field) eval.Value {
	switch d := (*Decider)(in); field {
	case compile.ToolFieldResource:
		return compile.URLEntity.Entity(d.tools.id(d.decision.Host, d.path()))
	case compile.ToolFieldWithin:
		return compile.ServerEntity.Entity(d.tools.server.Name)
	case compile.ToolFieldServer:
		return eval.String(d.tools.server.Name)
	case compile.ToolFieldMethod:
		return eval.String(d.decision.Method)
	case compile.ToolFieldHost:
		return eval.String(d.decision.Host)
	case compile.ToolFieldPath:
		return eval.String(d.path())
	case compile.ToolFieldQuery:
		return eval.String(d.queries().text())
	}
	return in.otherwise(field)
}

func (in *toolInputs) ofProviderTool(field eval.Field) eval.Value {
	switch t := &in.tools; field {
	case compile.ToolFieldResource, compile.ToolFieldWithin:
		return compile.ServerToolEntity.Entity(t.id(string(t.server.API), "/", t.providerTool))
	case compile.ToolFieldAPI:
		return eval.String(string(t.server.API))
	case compile.ToolFieldTool:
		return eval.String(t.providerTool)
	}
	return in.otherwise(field)
}

// otherwise loads a field that the kind of resource does not settle. Every action has
// arguments, if only none, so that `context.args has x` never errs.
func (in *toolInputs) otherwise(field eval.Field) eval.Value {
	t := &in.tools
	if field != compile.ToolFieldArgs {
		return eval.Absent()
	}
	// The body's reader has listed a call's arguments, which saves searching their JSON.
	if t.action == callAction && !t.onServer && bounds.AreFlat(in.body.Arguments) {
		(*Decider)(in).makeRecords()
		return in.records.sentArgs
	}
	arguments := cmp.Or(t.arguments, "{}")
	if t.wholeArguments {
		return eval.FromJSON(bounds.Whole(arguments), nil)
	}
	arguments, t.hidSomething = bounds.Bounded(arguments)
	return eval.FromJSON(arguments, nil)
}

// id joins an entity's id. Growing the buffer leaves earlier ids intact.
func (t *tools) id(parts ...string) string {
	start := len(t.ids)
	for _, part := range parts {
		t.ids = append(t.ids, part...)
	}
	return unsafe.String(unsafe.SliceData(t.ids[start:]), len(t.ids)-start)
}
