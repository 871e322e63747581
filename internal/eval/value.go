// Package eval compiles Cedar statements to closures over typed slots.
//
// A host describes its variables in a Layout. A Compiler resolves each attribute
// path against them once, folds what is constant, and leaves closures that read
// the rest from an Env, which asks the host for each input at most once. It also
// derives the Guard by which an index may skip a statement.
package eval

import (
	"maps"
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/sluice/sluice/internal/rawjson"
)

// Kind is the type of a Value, or the way in which there is none.
type Kind uint8

// The kinds.
const (
	// KindFailed is any error but an absent attribute. A caller can provoke these.
	KindFailed Kind = iota
	// KindAbsent is an attribute that does not exist.
	KindAbsent
	// KindUnreadable is an attribute that exists but is an error to read.
	KindUnreadable
	KindBool
	KindLong
	KindString
	KindEntity
	KindDecimal
	KindDatetime
	KindDuration
	KindIP
	KindSet
	KindRecord
	kindCount
)

// Kinds is a set of kinds.
type Kinds uint16

const (
	anyKind     Kinds = 1<<kindCount - 1
	faultKinds  Kinds = 1<<KindBool - 1
	valueKinds        = anyKind &^ faultKinds
	scalarKinds       = valueKinds &^ (1<<KindSet | 1<<KindRecord)
)

// KindsOf returns the set of those kinds.
func KindsOf(kinds ...Kind) (set Kinds) {
	for _, kind := range kinds {
		set |= 1 << kind
	}
	return set
}

// Has reports whether the set holds kind.
func (k Kinds) Has(kind Kind) bool { return k&(1<<kind) != 0 }

// Value is a Cedar value or a fault. The zero Value is a failure.
type Value struct {
	kind Kind
	n    int64
	// s is a string, an entity's id, a fault's description, or the JSON text of
	// a set or record that has no detail.
	s      string
	detail *detail
}

// detail holds what does not fit in a Value. Each kind uses its own field.
type detail struct {
	entityType string
	ip         types.IPAddr
	elements   keySet
	attributes Attributes
}

// Attributes is the contents of a record.
type Attributes interface {
	// Attribute returns Absent for a name that the record lacks.
	Attribute(env *Env, name string) Value
	// Names lists the attributes, and may list absent ones too.
	Names(env *Env) []string
}

// Absent is the value of an attribute that does not exist.
func Absent() Value { return Value{kind: KindAbsent, s: "the attribute does not exist"} }

// Failed is an error in reading or testing something.
func Failed(why string) Value { return Value{kind: KindFailed, s: why} }

// Unreadable is an attribute that `has` finds but that is an error to read.
func Unreadable(why string) Value { return Value{kind: KindUnreadable, s: why} }

// Bool returns a Cedar Bool.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, n: 1}
	}
	return Value{kind: KindBool}
}

// Long returns a Cedar Long.
func Long(n int64) Value { return Value{kind: KindLong, n: n} }

// String returns a Cedar String.
func String(s string) Value { return Value{kind: KindString, s: s} }

// Record returns a Cedar record. It allocates, so a host makes its own once.
func Record(attributes Attributes) Value {
	return Value{kind: KindRecord, detail: &detail{attributes: attributes}}
}

// EntityType makes the entities of one type without allocating.
type EntityType struct{ detail *detail }

// NewEntityType returns the type of that name, such as "App::User".
func NewEntityType(name string) EntityType { return EntityType{&detail{entityType: name}} }

// Entity returns the entity of this type with that id.
func (t EntityType) Entity(id string) Value { return Value{kind: KindEntity, s: id, detail: t.detail} }

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// IsTrue reports whether the value is the Bool true.
func (v Value) IsTrue() bool { return v.kind == KindBool && v.n != 0 }

// Int returns a Long's number.
func (v Value) Int() int64 { return v.n }

// Text returns a String's text, an entity's id or a fault's description.
func (v Value) Text() string { return v.s }

func (v Value) isFault() bool { return v.kind < KindBool }

// asEssential marks an absence, or a record in which any absence, that is a failure
// to everything but `has`. Neither kind has another use for n.
func (v Value) asEssential() Value {
	if v.kind == KindAbsent || v.kind == KindRecord {
		v.n = 1
	}
	return v
}

func (v Value) isEssential() bool { return v.n != 0 && (v.kind == KindAbsent || v.kind == KindRecord) }

// raised returns the error that using a fault gives.
func (v Value) raised() Value {
	if v.kind == KindUnreadable || v.kind == KindAbsent && v.isEssential() {
		return Failed(v.s)
	}
	return v
}

// FromJSON reads a JSON value as plain data. Sets and records stay as text
// until something looks inside, and null is absent.
func FromJSON(v rawjson.Value, arena *rawjson.Arena) Value {
	switch v.Kind() {
	case rawjson.String:
		return String(v.Text(arena))
	case rawjson.Bool:
		return Bool(v == "true")
	case rawjson.Number:
		if n, whole := v.Int(); whole {
			return Long(n)
		}
		return Unreadable("the number is a fraction or does not fit a Long")
	case rawjson.Array:
		return Value{kind: KindSet, s: string(v)}
	case rawjson.Object:
		return Value{kind: KindRecord, s: string(v)}
	}
	return Absent()
}

// FromMember reads what a search of a JSON object found.
func FromMember(v rawjson.Value, found rawjson.Match, arena *rawjson.Arena) Value {
	if found > rawjson.Exact {
		return Failed("the key is repeated or spelt in another case")
	}
	return FromJSON(v, arena)
}

// FromCedar converts one of cedar-go's values.
func FromCedar(v types.Value) Value {
	switch v := v.(type) {
	case types.Boolean:
		return Bool(bool(v))
	case types.Long:
		return Long(int64(v))
	case types.String:
		return String(string(v))
	case types.EntityUID:
		return NewEntityType(string(v.Type)).Entity(string(v.ID))
	case types.Decimal:
		return parseDecimal(nil, String(v.String()))
	case types.Datetime:
		return Value{kind: KindDatetime, n: v.Milliseconds()}
	case types.Duration:
		return Value{kind: KindDuration, n: v.ToMilliseconds()}
	case types.IPAddr:
		return Value{kind: KindIP, detail: &detail{ip: v}}
	case types.Set:
		elements := make([]Value, 0, v.Len())
		for element := range v.All() {
			elements = append(elements, FromCedar(element))
		}
		return makeSet(new(Env), elements)
	case types.Record:
		record := make(Fields, v.Len())
		for name, attribute := range v.All() {
			record[string(name)] = FromCedar(attribute)
		}
		return Record(record)
	}
	return Absent()
}

// Fields is a record whose attributes are all at hand.
type Fields map[string]Value

// Attribute implements Attributes.
func (f Fields) Attribute(_ *Env, name string) Value {
	if v, ok := f[name]; ok {
		return v
	}
	return Absent()
}

// Names implements Attributes.
func (f Fields) Names(*Env) []string { return slices.Collect(maps.Keys(f)) }
