package eval

// term is an expression with its paths resolved and its constants folded.
// Closures and guards are both made from it.
type term struct {
	form     form
	value    Value  // constant
	input    *Input // read; has
	operator *operator
	operands []*term
	names    []string // record
	// size counts the terms in it, apart from constants.
	size int

	// Its closures, once they are made.
	asCondition  Condition
	asExpression expression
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

// connect makes && or ||. Only the left side may be folded away: it runs first,
// so its errors stand whatever the right side is.
func (c *Compiler) connect(connective form, left, right *term) *term {
	switch {
	case left.form != constant:
	case left.value.kind != KindBool || left.value.IsTrue() == (connective == or):
		right = left
	case right.kinds()&valueKinds == aBool:
		return right
	}
	return c.make(term{form: connective}, left, right)
}

func (c *Compiler) choose(condition, then, otherwise *term) *term {
	switch {
	case condition.form != constant || condition.value.kind != KindBool:
		return c.make(term{form: choice}, condition, then, otherwise)
	case condition.value.IsTrue():
		return then
	}
	return otherwise
}

func (c *Compiler) not(operand *term) *term { return c.make(term{form: not}, operand) }

func (c *Compiler) call(op *operator, operands ...*term) *term {
	return c.make(term{form: apply, operator: op}, operands...)
}

func (c *Compiler) read(in *Input) *term {
	if in.constant != nil && !in.declared {
		return c.constant(*in.constant)
	}
	return c.make(term{form: read, input: in})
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
