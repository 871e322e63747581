package compile

import (
	"sync"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/schema/validate"

	"github.com/sluice/sluice/internal/eval"
)

// The fields that the pipeline supplies to a ToolPolicy's statements.
const (
	ToolFieldPrincipal eval.Field = iota
	ToolFieldNamespace
	ToolFieldAgent
	ToolFieldVersion
	ToolFieldRun
	ToolFieldWorker
	ToolFieldAct

	ToolFieldAction
	ToolFieldResource
	// ToolFieldWithin is the resource's Server, or the resource itself if it is in none.
	ToolFieldWithin
	ToolFieldServer
	ToolFieldName
	ToolFieldKind
	ToolFieldMethod
	ToolFieldHost
	ToolFieldPath
	ToolFieldAPI
	ToolFieldTool

	ToolFieldPhase
	ToolFieldTime
	ToolFieldHour
	ToolFieldWeekday
	ToolFieldArgs
	ToolFieldQuery
	ToolFieldFacts
)

// The entity types of a ToolPolicy's request.
var (
	AgentEntity      = eval.NewEntityType("Agent")
	ActionEntity     = eval.NewEntityType("Action")
	ServerEntity     = eval.NewEntityType("Server")
	ToolEntity       = eval.NewEntityType("Tool")
	URLEntity        = eval.NewEntityType("Url")
	ServerToolEntity = eval.NewEntityType("ServerTool")
)

// toolVariables declares what a ToolPolicy can read.
func toolVariables(layout *eval.Layout, servers map[string]*Server) eval.Variables {
	layout.Entities = types.EntityMap{}
	for name, server := range servers {
		uid := types.NewEntityUID("Server", types.String(name))
		layout.Entities[uid] = types.Entity{UID: uid, Attributes: types.NewRecord(types.RecordMap{
			"name": types.String(name), "kind": types.String(server.CedarKind()),
		})}
	}
	text := func(field eval.Field) *eval.Input { return layout.Supplied(field, eval.KindString) }
	number := func(field eval.Field) *eval.Input { return layout.Supplied(field, eval.KindLong) }
	optional := func(field eval.Field) *eval.Input { return layout.Supplied(field, eval.KindString, eval.KindAbsent) }
	return eval.Variables{
		Principal: layout.Described(ToolFieldPrincipal, nil, map[string]*eval.Input{
			"namespace": text(ToolFieldNamespace), "agent": text(ToolFieldAgent), "version": number(ToolFieldVersion),
			"run": text(ToolFieldRun), "worker": text(ToolFieldWorker), "act": text(ToolFieldAct),
		}),
		Action: layout.Described(ToolFieldAction, nil, nil),
		Resource: layout.Described(ToolFieldResource, layout.Supplied(ToolFieldWithin, eval.KindEntity), map[string]*eval.Input{
			"server": optional(ToolFieldServer), "name": optional(ToolFieldName), "kind": optional(ToolFieldKind),
			"method": optional(ToolFieldMethod), "host": optional(ToolFieldHost), "path": optional(ToolFieldPath),
			"api": optional(ToolFieldAPI), "tool": optional(ToolFieldTool),
		}),
		// A forbid that reads an absent argument does not apply, but one that reads
		// an absent fact must deny, or a provider's failure would lift it.
		Context: eval.Declared(map[string]*eval.Input{
			"phase": text(ToolFieldPhase), "time": number(ToolFieldTime), "hour": number(ToolFieldHour), "weekday": number(ToolFieldWeekday),
			"args":  layout.Supplied(ToolFieldArgs, eval.KindRecord),
			"query": optional(ToolFieldQuery),
		}, layout.Supplied(ToolFieldFacts, eval.KindRecord).Essential()),
	}
}

const toolSchema = `
type Moment = { phase: String, time: Long, hour: Long, weekday: Long };
entity Server { name: String, kind: String };
entity Agent { namespace: String, agent: String, version: Long, run: String, worker: String, act: String };
entity Tool in Server { server: String, name: String };
entity Url in Server { server: String, method: String, host: String, path: String };
entity ServerTool { api: String, tool: String };

action "tools/call" appliesTo { principal: Agent, resource: Tool, context: Moment };
action "model/server_tool" appliesTo { principal: Agent, resource: ServerTool, context: Moment };
action "http" appliesTo {
  principal: Agent, resource: Url,
  context: { phase: String, time: Long, hour: Long, weekday: Long, query: String }
};
action "resources/read", "resources/subscribe", "resources/unsubscribe", "prompts/get", "completion/complete"
  appliesTo { principal: Agent, resource: Server, context: Moment };
`

var toolValidator = sync.OnceValue(func() *validate.Validator {
	validator, err := newValidator(toolSchema)
	if err != nil {
		panic(err)
	}
	return validator
})
