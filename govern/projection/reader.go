package projection

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/internal/yamldoc"
)

// maxSeconds is the longest protobuf Duration.
const maxSeconds = 315_576_000_000

// dialect is how a document spells a message's fields.
type dialect int

const (
	snakeCase dialect = iota
	camelCase
	// native is the snake case of OpenShell's own profiles, whose readers skip keys that they do not know.
	native
)

// derivedFields are not for authors to set.
var derivedFields = map[protoreflect.Name][]protoreflect.Name{
	"SandboxPolicy":   {"version"},
	"NetworkEndpoint": {"advisor_proposed", "provider_credentialed"},
}

// extraKeys have no field of their own. Whoever reads the message sees to them.
var extraKeys = map[protoreflect.Name][]string{
	"SandboxPolicy":                {"driver_config"},
	"NetworkBinary":                {"harness"},
	"McpOptions":                   {"max_body_bytes"},
	"L7Allow":                      {"tool"},
	"L7DenyRule":                   {"tool"},
	"ProviderProfile":              {"apiVersion", "kind", "metadata"},
	"ProviderCredentialTokenGrant": {"kind"},
}

// shorthands name the field that a string in place of the whole message stands for.
var shorthands = map[protoreflect.Name]protoreflect.Name{"NetworkBinary": "path", "L7QueryMatcher": "glob"}

// reader fills messages from YAML whose keys are the names of their fields.
type reader struct {
	warnings yamldoc.Problems
	origins  map[proto.Message]origin
}

// origin is where a message was read from.
type origin struct {
	*yamldoc.Mapping
	// unreadable means that the message lacks something for which a problem is on record.
	unreadable bool
}

// at returns the value of a key in the mapping that a message was read from.
func (r *reader) at(message proto.Message, key string) yamldoc.Node {
	return r.origins[message].Get(key)
}

func (r *reader) warn(n yamldoc.Node, message, hint string) {
	r.warnings.Add(n.Position(), message, hint)
}

// read returns the message of type M that n holds.
func read[M any, P interface {
	*M
	proto.Message
}](r *reader, n yamldoc.Node, d dialect) P {
	message := P(new(M))
	r.fill(message.ProtoReflect(), n, d)
	return message
}

// readList returns the messages of type M that n lists.
func readList[M any, P interface {
	*M
	proto.Message
}](r *reader, n yamldoc.Node, d dialect) []P {
	return yamldoc.List(n, func(item yamldoc.Node) P { return read[M, P](r, item, d) }).Value
}

func (r *reader) fill(message protoreflect.Message, n yamldoc.Node, d dialect) {
	name, fields := message.Descriptor().Name(), message.Descriptor().Fields()
	if field, ok := shorthands[name]; ok && n.Type() != yamldoc.Map {
		text := n.Text()
		if !text.Given {
			n.Report("the matcher has no value", `write a pattern, in quotes if it starts with *`)
		}
		message.Set(fields.ByName(field), protoreflect.ValueOfString(text.Value))
		return
	}
	mapping := n.Mapping()
	keys := slices.Clone(extraKeys[name])
	for i := range fields.Len() {
		field := fields.Get(i)
		if slices.Contains(derivedFields[name], field.Name()) {
			continue
		}
		key := d.keyOf(field)
		keys = append(keys, key)
		if value := mapping.Get(key); value.Given() {
			r.set(message, field, value, d)
		}
	}
	if d == native {
		keys = append(keys, r.foreignKeys(mapping, keys)...)
	}
	r.origins[message.Interface()] = origin{mapping, mapping.Only(keys...).Faulty()}
}

// foreignKeys warns of the unknown keys that are not misspellings, and returns them.
func (r *reader) foreignKeys(mapping *yamldoc.Mapping, known []string) (foreign []string) {
	for key, value := range mapping.All() {
		if _, near := yamldoc.Closest(key, known); !near && !slices.Contains(known, key) {
			r.warn(value, fmt.Sprintf("unknown key %.80q is not passed to OpenShell", key), "remove it")
			foreign = append(foreign, key)
		}
	}
	return foreign
}

func (d dialect) keyOf(field protoreflect.FieldDescriptor) string {
	key, unit := field.TextName(), "_seconds"
	if d == camelCase {
		key, unit = field.JSONName(), "Seconds"
	}
	if field.Message() != nil && field.Message().FullName() == "google.protobuf.Duration" {
		return key + unit
	}
	return key
}

func (r *reader) set(message protoreflect.Message, field protoreflect.FieldDescriptor, n yamldoc.Node, d dialect) {
	switch {
	case field.IsMap():
		entries := message.Mutable(field).Map()
		for key, value := range n.Mapping().All() {
			entries.Set(protoreflect.ValueOfString(key).MapKey(), r.value(entries.NewValue(), field.MapValue(), value, d))
		}
	case field.IsList():
		list := message.Mutable(field).List()
		items := yamldoc.List(n, func(item yamldoc.Node) protoreflect.Value { return r.value(list.NewElement(), field, item, d) })
		for _, item := range items.Value {
			list.Append(item)
		}
	default:
		if value := r.value(message.NewField(field), field, n, d); value.IsValid() {
			message.Set(field, value)
		}
	}
}

// value reads one value of a field, given an empty one. No time at all gives an invalid Value.
func (r *reader) value(empty protoreflect.Value, field protoreflect.FieldDescriptor, n yamldoc.Node, d dialect) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(n.Text().Value)
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(n.Bool().Value)
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(readEnum(field.Enum(), n))
	case protoreflect.Int32Kind:
		return protoreflect.ValueOfInt32(int32(yamldoc.Int[int64](n, math.MinInt32, math.MaxInt32).Value))
	case protoreflect.Uint32Kind:
		limit := uint64(math.MaxUint32)
		if field.Name() == "port" || field.Name() == "ports" {
			limit = math.MaxUint16
		}
		return protoreflect.ValueOfUint32(uint32(yamldoc.Int(n, 0, limit).Value))
	case protoreflect.Uint64Kind:
		return protoreflect.ValueOfUint64(yamldoc.Int[uint64](n, 0, math.MaxUint64).Value)
	}
	switch message := empty.Message().Interface().(type) {
	case *durationpb.Duration:
		if message.Seconds = readDuration(n).GetSeconds(); message.Seconds == 0 {
			return protoreflect.Value{}
		}
	case *structpb.Struct:
		readStruct(message, n)
	default:
		r.fill(empty.Message(), n, d)
	}
	return empty
}

// readEnum takes NETWORK_ACCESS_PRESET_READ_ONLY to be spelt read-only. The enums
// of a profile are in snake case, and OpenShell forgives their case and hyphens.
func readEnum(enum protoreflect.EnumDescriptor, n yamldoc.Node) protoreflect.EnumNumber {
	values, text := enum.Values(), n.Text()
	prefix := strings.TrimSuffix(string(values.Get(0).Name()), "UNSPECIFIED")
	separator, word := "-", text.Value
	if enum.ParentFile().Package() == "openshell.v1" {
		separator, word = "_", strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "-", "_")
	}
	var choices []string
	for i := 1; i < values.Len(); i++ {
		choice := strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(string(values.Get(i).Name()), prefix)), "_", separator)
		if choice == word {
			return values.Get(i).Number()
		}
		choices = append(choices, choice)
	}
	if word != "" {
		yamldoc.Enum(n, choices...) // reports it
	}
	return 0
}

// readDuration reads whole seconds, and returns nil for none.
func readDuration(n yamldoc.Node) *durationpb.Duration {
	if seconds := yamldoc.Int[int64](n, 0, maxSeconds).Value; seconds > 0 {
		return &durationpb.Duration{Seconds: seconds}
	}
	return nil
}

func readStruct(into *structpb.Struct, n yamldoc.Node) {
	if n.Type() != yamldoc.Map {
		n.Mapping() // reports it
	} else if content := n.JSON(); content.OK() && into.UnmarshalJSON(content.Value) != nil {
		n.Report("the mapping holds a number that is too large", "put quotes around it")
	}
}

// spec checks a document's envelope, and returns its spec.
func spec(root yamldoc.Node) yamldoc.Node {
	return root.Fields("apiVersion", "kind", "metadata", "spec").Require("spec")
}

// choose reports a text that is neither empty nor one of the choices.
func choose(n yamldoc.Node, text string, choices ...string) {
	if text != "" && !slices.Contains(choices, text) {
		yamldoc.Enum(n, choices...)
	}
}
