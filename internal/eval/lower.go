package eval

import (
	"fmt"
	"strconv"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/sluice/sluice/internal/rawjson"
)

// lowering turns cedar-go's syntax tree into terms.
type lowering struct {
	*Compiler
	variables Variables
}

func (l lowering) lower(node ast.IsNode) *term {
	switch n := node.(type) {
	case ast.NodeValue:
		return l.literal(n.Value)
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
		return l.compare(n.BinaryNode, "<", less)
	case ast.NodeTypeLessThanOrEqual:
		return l.compare(n.BinaryNode, "<=", lessOrEqual)
	case ast.NodeTypeGreaterThan:
		return l.compare(n.BinaryNode, ">", greater)
	case ast.NodeTypeGreaterThanOrEqual:
		return l.compare(n.BinaryNode, ">=", greaterOrEqual)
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
		return l.constant(Failed(fmt.Sprintf("no function %s takes %d arguments", n.Name, len(n.Args))))
	case ast.NodeTypeSet:
		return l.make(term{form: set}, l.lowerAll(n.Elements)...)
	case ast.NodeTypeRecord:
		names, values := make([]string, len(n.Elements)), make([]*term, len(n.Elements))
		for i, element := range n.Elements {
			names[i], values[i] = string(element.Key), l.lower(element.Value)
		}
		return l.make(term{form: record, names: names}, values...)
	}
	return l.constant(Failed(fmt.Sprintf("%T is not supported", node)))
}

func (l lowering) lowerAll(nodes []ast.IsNode) []*term {
	terms := make([]*term, len(nodes))
	for i, node := range nodes {
		terms[i] = l.lower(node)
	}
	return terms
}

func (l lowering) variable(name types.String) *term {
	switch name {
	case "principal":
		return l.read(l.variables.Principal)
	case "action":
		return l.read(l.variables.Action)
	case "resource":
		return l.read(l.variables.Resource)
	}
	return l.read(l.variables.Context)
}

func (l lowering) access(of *term, name string) *term {
	if of.form == read {
		return l.read(l.layout.attributeOf(of.input, name))
	}
	return l.call(&operator{accepts: holdsAttributes, gives: anyKind, readsStore: true, unary: func(e *Env, v Value) Value {
		return e.attribute(v, name)
	}}, of)
}

var holdsAttributes = []Kinds{KindsOf(KindRecord, KindEntity)}

func (l lowering) has(of *term, name string) *term {
	if of.form != read {
		return l.call(&operator{accepts: holdsAttributes, gives: aBool | orFails, readsStore: true, unary: func(e *Env, v Value) Value {
			return presence(e.attribute(v, name))
		}}, of)
	}
	return l.make(term{form: has, input: l.layout.attributeOf(of.input, name)}, of)
}

func (l lowering) apply(op *operator, operands ...ast.IsNode) *term {
	return l.call(op, l.lowerAll(operands)...)
}

// compare narrows the operator to the kinds that both sides can have, so that
// comparing two Longs is known not to fail.
func (l lowering) compare(n ast.BinaryNode, symbol string, holds func(a, b int64) bool) *term {
	left, right := l.lower(n.Left), l.lower(n.Right)
	kinds := KindsOf(KindLong, KindDatetime, KindDuration) & left.kinds() & right.kinds()
	return l.call(l.operator(symbol, strconv.Itoa(int(kinds)), func() *operator { return ordering(kinds, holds) }), left, right)
}

// in is plain membership where the entity's ancestors are known, and an index understands that.
func (l lowering) in(entity, within *term) *term {
	isKnown := entity.form == read && entity.kinds() == 1<<KindEntity && (entity.input.description != nil || l.layout.hasNoEntities())
	var isAmong func(*term) *term
	switch v := within.value; {
	case isKnown && within.form == constant && v.kind == KindEntity:
		isAmong = func(t *term) *term { return l.call(opEqual, t, within) }
	case isKnown && within.form == constant && v.kind == KindSet && allEntities(v.detail.elements.list):
		isAmong = func(t *term) *term { return l.call(opContains, within, t) }
	default:
		return l.call(opIn, entity, within)
	}
	if parent := entity.input.within; parent != nil {
		return l.connect(or, isAmong(l.read(parent)), isAmong(entity))
	}
	return isAmong(entity)
}

func (l lowering) is(entity *term, entityType types.EntityType) *term {
	return l.call(l.operator("is", string(entityType), func() *operator {
		return unaryOp(KindEntity, aBool, func(_ *Env, v Value) Value { return Bool(v.detail.entityType == string(entityType)) })
	}), entity)
}

func (l lowering) like(text *term, pattern types.Pattern) *term {
	// The JSON form is the only view that cedar-go gives of a pattern's parts.
	parts, err := pattern.MarshalJSON()
	if err != nil {
		return l.constant(Failed("the pattern is not text"))
	}
	return l.call(l.operator("like", string(parts), func() *operator { return likeOperator(rawjson.Value(parts)) }), text)
}
