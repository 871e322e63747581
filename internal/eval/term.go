package eval

import (
	"fmt"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
)

// term is an expression with its paths resolved and its constants folded.
// Closures and guards are both made from it.
type term struct {
	form     form
	value    Value  // constant
	input    *Input // read; has
	operator *operator
	operands []*term
	names    []string       // record
	pattern  *types.Pattern // apply, for `like`
}

type form uint8

const (
	constant form = iota
	read
	has // of an input's attribute
	and
	or
	not
	choice
	apply
	set
	record
)

func constantTerm(v Value) *term { return &term{form: constant, value: v} }

// lowering turns cedar-go's syntax tree into terms.
type lowering struct {
	layout    *Layout
	variables Variables
}

func (l lowering) lower(node ast.IsNode) *term {
	switch n := node.(type) {
	case ast.NodeValue:
		return constantTerm(l.layout.literal(n.Value))
	case ast.NodeTypeVariable:
		return l.variable(n.Name)
	case ast.NodeTypeAccess:
		return l.access(l.lower(n.Arg), string(n.Value))
	case ast.NodeTypeHas:
		return l.has(l.lower(n.Arg), string(n.Value))
	case ast.NodeTypeAnd:
		return l.connect(and, l.lower(n.Left), l.lower(n.Right))
	case ast.NodeTypeOr:
		return l.connect(or, l.lower(n.Left), l.lower(n.Right))
	case ast.NodeTypeNot:
		return l.not(l.lower(n.Arg))
	case ast.NodeTypeIfThenElse:
		return l.choose(l.lower(n.If), l.lower(n.Then), l.lower(n.Else))
	case ast.NodeTypeEquals:
		return l.apply(opEqual, n.Left, n.Right)
	case ast.NodeTypeNotEquals:
		return l.not(l.apply(opEqual, n.Left, n.Right))
	case ast.NodeTypeLessThan:
		return l.compare(n.BinaryNode, less)
	case ast.NodeTypeLessThanOrEqual:
		return l.compare(n.BinaryNode, lessOrEqual)
	case ast.NodeTypeGreaterThan:
		return l.compare(n.BinaryNode, greater)
	case ast.NodeTypeGreaterThanOrEqual:
		return l.compare(n.BinaryNode, greaterOrEqual)
	case ast.NodeTypeAdd:
		return l.apply(opAdd, n.Left, n.Right)
	case ast.NodeTypeSub:
		return l.apply(opSubtract, n.Left, n.Right)
	case ast.NodeTypeMult:
		return l.apply(opMultiply, n.Left, n.Right)
	case ast.NodeTypeNegate:
		return l.apply(opNegate, n.Arg)
	case ast.NodeTypeContains:
		return l.apply(opContains, n.Left, n.Right)
	case ast.NodeTypeContainsAll:
		return l.apply(opContainsAll, n.Left, n.Right)
	case ast.NodeTypeContainsAny:
		return l.apply(opContainsAny, n.Left, n.Right)
	case ast.NodeTypeIsEmpty:
		return l.apply(opIsEmpty, n.Arg)
	case ast.NodeTypeGetTag:
		return l.apply(opGetTag, n.Left, n.Right)
	case ast.NodeTypeHasTag:
		return l.apply(opHasTag, n.Left, n.Right)
	case ast.NodeTypeIn:
		return l.in(l.lower(n.Left), l.lower(n.Right))
	case ast.NodeTypeIs:
		return l.is(l.lower(n.Left), n.EntityType)
	case ast.NodeTypeIsIn:
		left := l.lower(n.Left)
		return l.connect(and, l.is(left, n.EntityType), l.in(left, l.lower(n.Entity)))
	case ast.NodeTypeLike:
		return l.like(l.lower(n.Arg), n.Value)
	case ast.NodeTypeExtensionCall:
		if op := extensions[n.Name]; op != nil && len(op.accepts) == len(n.Args) {
			return l.apply(op, n.Args...)
		}
		return constantTerm(Failed(fmt.Sprintf("no function %s takes %d arguments", n.Name, len(n.Args))))
	case ast.NodeTypeSet:
		return l.fold(&term{form: set, operands: l.lowerAll(n.Elements)})
	case ast.NodeTypeRecord:
		t := &term{form: record}
		for _, element := range n.Elements {
			t.names, t.operands = append(t.names, string(element.Key)), append(t.operands, l.lower(element.Value))
		}
		return l.fold(t)
	}
	return constantTerm(Failed(fmt.Sprintf("%T is not supported", node)))
}

func (l lowering) lowerAll(nodes []ast.IsNode) []*term {
	terms := make([]*term, len(nodes))
	for i, node := range nodes {
		terms[i] = l.lower(node)
	}
	return terms
}

// fold evaluates a term whose operands are all constant.
func (l lowering) fold(t *term) *term {
	for _, operand := range t.operands {
		if operand.form != constant {
			return t
		}
	}
	return constantTerm(t.expression()(&Env{layout: l.layout}))
}

func (l lowering) variable(name types.String) *term {
	switch name {
	case "principal":
		return readTerm(l.variables.Principal)
	case "action":
		return readTerm(l.variables.Action)
	case "resource":
		return readTerm(l.variables.Resource)
	}
	return readTerm(l.variables.Context)
}

func readTerm(in *Input) *term {
	if in.constant != nil && !in.declared {
		return constantTerm(*in.constant)
	}
	return &term{form: read, input: in}
}

func (l lowering) access(of *term, name string) *term {
	if of.form == read {
		return readTerm(l.layout.attributeOf(of.input, name))
	}
	return l.call(&operator{accepts: holdsAttributes, gives: anyKind, unary: func(e *Env, v Value) Value {
		return e.attribute(v, name)
	}}, of)
}

var holdsAttributes = []Kinds{KindsOf(KindRecord, KindEntity)}

func (l lowering) has(of *term, name string) *term {
	if of.form != read {
		return l.call(&operator{accepts: holdsAttributes, gives: aBool | orFails, unary: func(e *Env, v Value) Value {
			return presence(e.attribute(v, name))
		}}, of)
	}
	return &term{form: has, input: l.layout.attributeOf(of.input, name), operands: []*term{of}}
}

// connect makes && or ||. Only the left side may be folded away: it runs first,
// so its errors stand whatever the right side is.
func (l lowering) connect(connective form, left, right *term) *term {
	t := &term{form: connective, operands: []*term{left, right}}
	switch {
	case left.form != constant:
		return t
	case left.value.kind != KindBool || left.value.IsTrue() == (connective == or):
		t.operands[1] = left
	case right.kinds()&valueKinds == aBool:
		return right
	}
	return l.fold(t)
}

func (l lowering) not(operand *term) *term {
	return l.fold(&term{form: not, operands: []*term{operand}})
}

func (l lowering) choose(condition, then, otherwise *term) *term {
	switch {
	case condition.form != constant || condition.value.kind != KindBool:
		return &term{form: choice, operands: []*term{condition, then, otherwise}}
	case condition.value.IsTrue():
		return then
	}
	return otherwise
}

func (l lowering) apply(op *operator, operands ...ast.IsNode) *term {
	return l.call(op, l.lowerAll(operands)...)
}

func (l lowering) call(op *operator, operands ...*term) *term {
	return l.fold(&term{form: apply, operator: op, operands: operands})
}

// compare narrows the operator to the kinds that both sides can have, so that
// comparing two Longs is known not to fail.
func (l lowering) compare(n ast.BinaryNode, holds func(a, b int64) bool) *term {
	left, right := l.lower(n.Left), l.lower(n.Right)
	return l.call(ordering(KindsOf(KindLong, KindDatetime, KindDuration)&left.kinds()&right.kinds(), holds), left, right)
}

// in is membership when no entity has parents, and an index understands that.
func (l lowering) in(entity, within *term) *term {
	if l.layout.Entities == nil && entity.kinds() == 1<<KindEntity && within.form == constant {
		switch v := within.value; {
		case v.kind == KindEntity:
			return l.call(opEqual, entity, within)
		case v.kind == KindSet && allEntities(v.detail.elements.list):
			return l.call(opContains, within, entity)
		}
	}
	return l.call(opIn, entity, within)
}

func (l lowering) is(entity *term, entityType types.EntityType) *term {
	return l.call(unaryOp(KindEntity, aBool, func(_ *Env, v Value) Value {
		return Bool(v.detail.entityType == string(entityType))
	}), entity)
}

func (l lowering) like(text *term, pattern types.Pattern) *term {
	t := l.call(unaryOp(KindString, aBool, func(_ *Env, v Value) Value {
		return Bool(pattern.Match(types.String(v.s)))
	}), text)
	t.pattern = &pattern
	return t
}

// kinds returns the kinds of value that the term can have, and some fault if it may have any.
func (t *term) kinds() Kinds {
	switch t.form {
	case constant:
		return KindsOf(t.value.kind)
	case read:
		return t.input.kinds
	case choice:
		return t.operands[1].kinds() | t.operands[2].kinds() | orFails
	case apply:
		return t.operator.gives | orFails
	case set:
		return aSet | orFails
	case record:
		return 1<<KindRecord | orFails
	}
	return aBool | orFails
}
