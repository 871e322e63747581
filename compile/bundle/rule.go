package bundle

import (
	"math"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/sluice/sluice/internal/yamldoc"
)

// Rule is a PolicyRule: a set of Cedar statements.
type Rule struct {
	Document
	Role       Field[Role]   // RoleCapability unless given
	Language   Field[string] // always "cedar"
	Definition Source
	Schema     Source
	Data       Field[types.Record] // context.data
}

// Role says whether a rule's permits grant a tool call.
type Role string

// The roles of a rule.
const (
	RoleCapability Role = "capability"
	RoleControl    Role = "control"
)

func readRule(spec *yamldoc.Mapping) Rule {
	spec.Only("description", "language", "role", "definition", "schema", "data")
	return Rule{
		Role:       yamldoc.Enum(spec.Get("role"), RoleCapability, RoleControl).Or(RoleCapability),
		Language:   yamldoc.Enum(spec.Require("language"), "cedar"),
		Definition: spec.Require("definition").Source(),
		Schema:     spec.Get("schema").Source(),
		Data:       yamldoc.Read(spec.Get("data"), readRecord),
	}
}

func readRecord(n yamldoc.Node) types.Record {
	record := types.RecordMap{}
	for key, value := range n.Mapping().All() {
		record[types.String(key)] = readValue(value)
	}
	return types.NewRecord(record)
}

func readValue(n yamldoc.Node) types.Value {
	switch n.Type() {
	case yamldoc.Null:
		n.Report("data cannot hold null", `Cedar has no null: remove the entry, or write "" or [] for an empty one`)
		return types.False
	case yamldoc.Bool:
		return types.Boolean(n.Bool().Value)
	case yamldoc.Number:
		return types.Long(readInt64(n).Value)
	case yamldoc.Sequence:
		return types.NewSet(yamldoc.List(n, readValue).Value...)
	case yamldoc.Map:
		return readRecord(n)
	default:
		return types.String(n.Text().Value)
	}
}

func readInt64(n yamldoc.Node) Field[int64] {
	return yamldoc.Int[int64](n, math.MinInt64, math.MaxInt64)
}
