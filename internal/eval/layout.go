package eval

import (
	"maps"
	"slices"

	"github.com/cedar-policy/cedar-go/types"
)

// Field is the host's own name for an input that it supplies.
type Field int32

// Layout numbers the inputs of a group of statements. It grows while they
// compile, which is for one goroutine at a time, and is read-only afterwards.
type Layout struct {
	// Entities is the part of the entity store that is the same for every request.
	Entities types.EntityMap
	// described is the rest of it.
	described []*Input

	slots int
}

func (l *Layout) hasNoEntities() bool { return len(l.Entities)+len(l.described) == 0 }

// Input is a variable, or an attribute path from one.
type Input struct {
	slot  int
	kinds Kinds
	// An input is a constant, a field that the host supplies, or parent.name.
	constant *Value
	field    Field
	parent   *Input
	name     string
	isFlag   bool
	// attributes is fixed for a declared record, whose parent holds any others.
	// For any other input it is the paths met so far, so statements share slots.
	attributes map[string]*Input
	declared   bool
	// description is the record of a described entity's attributes, and within its parent.
	description, within *Input
	essential           bool
}

// Variables are the four that a Cedar statement can read.
type Variables struct {
	Principal, Action, Resource, Context *Input
}

// Supplied declares an input that the host's Source loads. It must have one of
// those kinds, faults included.
func (l *Layout) Supplied(field Field, kinds ...Kind) *Input {
	l.slots++
	return &Input{slot: l.slots - 1, kinds: KindsOf(kinds...), field: field}
}

// Flag declares a Bool that is seldom true, and that the Source lists in Raised
// whenever it is. An index then finds the few that are true among very many.
func (l *Layout) Flag(field Field) *Input {
	input := l.Supplied(field, KindBool)
	input.isFlag = true
	return input
}

// Described declares an entity that has these attributes. Its one ancestor is
// within, unless that is nil.
func (l *Layout) Described(field Field, within *Input, attributes map[string]*Input) *Input {
	input := l.Supplied(field, KindEntity)
	input.description, input.within = Declared(attributes, nil), within
	l.described = append(l.described, input)
	return input
}

// Essential makes it an error like any other, not ReadAbsent, to read an absent
// attribute anywhere below the input. It returns the input.
func (in *Input) Essential() *Input {
	in.essential = true
	return in
}

// Constant declares an input that is known when statements compile.
func Constant(v Value) *Input { return &Input{kinds: KindsOf(v.kind), constant: &v} }

// Declared declares a record that has these attributes. Any others are those of
// rest, which is nil or always a value made by Record.
func Declared(attributes map[string]*Input, rest *Input) *Input {
	input := &Input{kinds: KindsOf(KindRecord), attributes: attributes, declared: true, parent: rest}
	input.constant = new(Record(declaredRecord{input}))
	return input
}

// With returns a declared record that has one more attribute.
func (in *Input) With(name string, attribute *Input) *Input {
	attributes := maps.Clone(in.attributes)
	attributes[name] = attribute
	return Declared(attributes, in.parent)
}

// Flag returns the host's field, if the input was declared as a flag.
func (in *Input) Flag() (Field, bool) { return in.field, in.isFlag }

// attributeOf returns the input that in.name is.
func (l *Layout) attributeOf(in *Input, name string) *Input {
	if in.description != nil {
		return l.attributeOf(in.description, name)
	}
	if attribute, ok := in.attributes[name]; ok {
		return attribute
	}
	if in.declared && in.parent != nil {
		return l.attributeOf(in.parent, name)
	}
	if in.declared {
		return Constant(Absent())
	}
	if in.attributes == nil {
		in.attributes = map[string]*Input{}
	}
	l.slots++
	in.attributes[name] = &Input{slot: l.slots - 1, kinds: anyKind, parent: in, name: name, essential: in.essential}
	return in.attributes[name]
}

// declaredRecord serves the rare statement that uses such a record whole.
type declaredRecord struct{ *Input }

func (r declaredRecord) Attribute(env *Env, name string) Value {
	if input, ok := r.attributes[name]; ok {
		return *env.Read(input)
	}
	if r.parent == nil {
		return Absent()
	}
	return env.attribute(*env.Read(r.parent), name)
}

func (r declaredRecord) Names(env *Env) []string {
	names := slices.Collect(maps.Keys(r.attributes))
	if r.parent == nil {
		return names
	}
	return append(names, env.Read(r.parent).detail.attributes.Names(env)...)
}
