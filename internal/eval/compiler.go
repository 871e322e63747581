package eval

import (
	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	cedareval "github.com/cedar-policy/cedar-go/x/exp/eval"
)

// Compiler compiles the statements of one Layout, for one goroutine at a time.
//
// Equal expressions share one closure. In a large bundle most of a decision's time
// would otherwise go to fetching, from cold memory, closures just like warm ones.
type Compiler struct {
	layout      *Layout
	terms       map[termKey]*term
	operators   map[operatorKey]*operator
	entityTypes map[string]EntityType
	// composites finds a constant set or record again without digesting it.
	composites map[*detail]*term
}

// termKey identifies a term whose operands are already shared.
type termKey struct {
	form     form
	constant Key
	input    *Input
	operator *operator
	operands [3]*term
}

// operatorKey identifies an operator that has a parameter, such as a pattern.
type operatorKey struct{ symbol, parameter string }

// NewCompiler returns a compiler that adds the inputs it meets to layout.
func NewCompiler(layout *Layout) *Compiler {
	return &Compiler{
		layout: layout, terms: map[termKey]*term{}, operators: map[operatorKey]*operator{},
		entityTypes: map[string]EntityType{}, composites: map[*detail]*term{},
	}
}

// Statement is a statement's scope and conditions, resolved and folded.
type Statement struct {
	compiler *Compiler
	term     *term
}

// Compile resolves a statement against the variables.
func (c *Compiler) Compile(statement *ast.Policy, variables Variables) Statement {
	return Statement{c, lowering{c, variables}.lower(cedareval.PolicyToNode(statement).AsIsNode())}
}

// Condition returns the closure that evaluates the statement.
func (s Statement) Condition() Condition { return s.term.condition() }

// Guard returns a guard that holds whenever the statement would be true or raise
// one of the counted errors.
func (s Statement) Guard(counted Errors) Guard {
	b := analysis{counted}.behaviour(s.term)
	return either(b.isTrue, b.errs)
}

// Given returns what is left of the statement where an input has a known value.
// A statement too long to be worth copying for each value is left as it is.
func (s Statement) Given(input *Input, value Key) Statement {
	const maxTerms = 128
	if s.term.size > maxTerms {
		return s
	}
	known := Value{kind: value.kind, n: value.n, s: value.s}
	if value.kind == KindEntity {
		known = s.compiler.entity(value.entityType, value.s)
	}
	// The constant is not shared, since it nearly always folds away.
	return Statement{s.compiler, s.compiler.substitute(s.term, input, &term{form: constant, value: known})}
}

func (c *Compiler) substitute(t *term, input *Input, known *term) *term {
	if t.form == read && t.input == input {
		return known
	}
	if t.form == has || t.form == set || t.form == record {
		return t
	}
	var operands [3]*term
	changed := false
	for i, operand := range t.operands {
		operands[i] = c.substitute(operand, input, known)
		changed = changed || operands[i] != operand
	}
	switch {
	case !changed:
		return t
	case t.form == and || t.form == or:
		return c.connect(t.form, operands[0], operands[1])
	case t.form == choice:
		return c.choose(operands[0], operands[1], operands[2])
	}
	return c.make(term{form: t.form, operator: t.operator}, operands[:len(t.operands)]...)
}

// make returns the term of that form and those operands: folded if they are all
// constant, and shared otherwise.
func (c *Compiler) make(t term, operands ...*term) *term {
	key := termKey{form: t.form, input: t.input, operator: t.operator}
	copy(key.operands[:], operands)
	shareable := t.form != set && t.form != record
	if shared, ok := c.terms[key]; ok && shareable {
		return shared
	}
	made := &term{form: t.form, input: t.input, operator: t.operator, names: t.names, size: 1}
	// What the store says of a constant entity can depend on the request.
	foldable := t.form != read && (len(c.layout.described) == 0 || t.operator == nil || !t.operator.readsStore)
	for _, operand := range operands {
		made.operands = append(made.operands, operand)
		made.size += operand.size
		foldable = foldable && operand.form == constant
	}
	if foldable {
		return c.constant(made.expression()(&Env{layout: c.layout}))
	}
	if shareable {
		c.terms[key] = made
	}
	return made
}

func (c *Compiler) constant(v Value) *term {
	isComposite := v.kind >= KindSet
	if shared, ok := c.composites[v.detail]; ok && isComposite {
		return shared
	}
	key := termKey{form: constant, constant: Key{kind: v.kind, s: v.s}}
	if !v.isFault() {
		key.constant, _ = (&Env{layout: c.layout}).keyOf(v) // constants hold nothing unreadable
	}
	shared, ok := c.terms[key]
	if !ok {
		shared = &term{form: constant, value: v}
		c.terms[key] = shared
	}
	if isComposite && v.detail != nil {
		c.composites[v.detail] = shared
	}
	return shared
}

func (c *Compiler) literal(v types.Value) *term {
	if uid, ok := v.(types.EntityUID); ok {
		return c.constant(c.entity(string(uid.Type), string(uid.ID)))
	}
	return c.constant(FromCedar(v))
}

func (c *Compiler) entity(typeName, id string) Value {
	entityType, ok := c.entityTypes[typeName]
	if !ok {
		entityType = NewEntityType(typeName)
		c.entityTypes[typeName] = entityType
	}
	return entityType.Entity(id)
}

// operator returns the one operator of that symbol and parameter.
func (c *Compiler) operator(symbol, parameter string, define func() *operator) *operator {
	key := operatorKey{symbol, parameter}
	if c.operators[key] == nil {
		c.operators[key] = define()
	}
	return c.operators[key]
}
