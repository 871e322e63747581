package eval

// Outcome is the result of a condition. The zero Outcome is an error.
type Outcome uint8

// The outcomes.
const (
	// Erred is any error but ReadAbsent.
	Erred Outcome = iota
	// ReadAbsent is the error of reading an attribute that does not exist.
	ReadAbsent
	False
	True
)

// Condition is a compiled statement's scope and conditions.
type Condition func(*Env) Outcome

type expression func(*Env) Value

// outcome reads a value as a condition.
func (e *Env) outcome(v Value) Outcome {
	switch {
	case v.kind == KindBool:
		return False + Outcome(v.n)
	case v.raised().kind == KindAbsent:
		e.fault = v.s
		return ReadAbsent
	case v.isFault():
		e.fault = v.s
	default:
		e.fault = errType.s
	}
	return Erred
}

func (e *Env) value(outcome Outcome) Value {
	switch outcome {
	case Erred:
		return Failed(e.fault)
	case ReadAbsent:
		return Absent()
	}
	return Bool(outcome == True)
}

func outcomeOf(b bool) Outcome {
	if b {
		return True
	}
	return False
}

func (t *term) condition() Condition {
	if t.asCondition == nil {
		t.asCondition = t.makeCondition()
	}
	return t.asCondition
}

func (t *term) expression() expression {
	if t.asExpression == nil {
		t.asExpression = t.makeExpression()
	}
	return t.asExpression
}

func (t *term) makeCondition() Condition {
	switch t.form {
	case and, or:
		left, right := t.operands[0].condition(), t.operands[1].condition()
		goOn := outcomeOf(t.form == and)
		return func(e *Env) Outcome {
			if outcome := left(e); outcome != goOn {
				return outcome
			}
			return right(e)
		}
	case not:
		operand := t.operands[0].condition()
		return func(e *Env) Outcome {
			outcome := operand(e)
			if outcome < False {
				return outcome
			}
			return outcomeOf(outcome == False)
		}
	case read:
		input := t.input
		return func(e *Env) Outcome { return e.outcome(*e.Read(input)) }
	}
	if input, key, ok := t.equality(); ok {
		return equalsCondition(input, key)
	}
	expression := t.expression()
	return func(e *Env) Outcome { return e.outcome(expression(e)) }
}

// equality recognises a comparison of an input with a scalar constant.
func (t *term) equality() (*Input, Key, bool) {
	if t.operator != opEqual {
		return nil, Key{}, false
	}
	input, other := t.operands[0], t.operands[1]
	if input.form != read {
		input, other = other, input
	}
	key, scalar := other.value.ScalarKey()
	return input.input, key, input.form == read && other.form == constant && scalar
}

// equalsCondition is the commonest test by far, so it has a closure of its own.
func equalsCondition(input *Input, wanted Key) Condition {
	return func(e *Env) Outcome {
		v := e.Read(input)
		key, ok := v.ScalarKey()
		if ok {
			return outcomeOf(key == wanted)
		}
		if v.isFault() {
			return e.outcome(*v)
		}
		if !e.isReadable(*v) {
			return e.outcome(errUnreadable)
		}
		return False
	}
}

func (t *term) makeExpression() expression {
	switch t.form {
	case constant:
		value := t.value
		return func(*Env) Value { return value }
	case read:
		input := t.input
		return func(e *Env) Value { return *e.Read(input) }
	case has:
		return hasExpression(t.operands[0].input, t.input)
	case choice:
		return choiceExpression(t.operands[0].condition(), t.operands[1].expression(), t.operands[2].expression())
	case apply:
		return t.operator.expression(t.operands)
	case set:
		return literalExpression(t.operands, makeSet)
	case record:
		return literalExpression(t.operands, recordMaker(t.names))
	}
	condition := t.condition()
	return func(e *Env) Value { return e.value(condition(e)) }
}

func hasExpression(of, attribute *Input) expression {
	return func(e *Env) Value {
		if v := e.Read(of); v.isFault() {
			return v.raised()
		}
		return presence(*e.Read(attribute))
	}
}

func choiceExpression(condition Condition, then, otherwise expression) expression {
	return func(e *Env) Value {
		switch outcome := condition(e); outcome {
		case True:
			return then(e)
		case False:
			return otherwise(e)
		default:
			return e.value(outcome)
		}
	}
}

func (op *operator) expression(operands []*term) expression {
	first, acceptsFirst := operands[0].expression(), op.accepts[0]
	if f := op.unary; f != nil {
		return func(e *Env) Value {
			a := first(e)
			if !acceptsFirst.Has(a.kind) {
				return misfit(a)
			}
			return f(e, a)
		}
	}
	second, acceptsSecond, f := operands[1].expression(), op.accepts[1], op.binary
	return func(e *Env) Value {
		// As in Cedar's own evaluator, both operands are read before their types count.
		a := first(e)
		if a.isFault() {
			return a.raised()
		}
		b := second(e)
		if !acceptsFirst.Has(a.kind) || !acceptsSecond.Has(b.kind) {
			return misfit(b)
		}
		return f(e, a, b)
	}
}

// misfit returns the error for an operand of a kind that is not accepted.
func misfit(operand Value) Value {
	if operand.isFault() {
		return operand.raised()
	}
	return errType
}

// literalExpression evaluates the parts of a set or record literal in order.
func literalExpression(operands []*term, assemble func(*Env, []Value) Value) expression {
	parts := make([]expression, len(operands))
	for i, operand := range operands {
		parts[i] = operand.expression()
	}
	return func(e *Env) Value {
		base := len(e.stack)
		defer func() { e.stack = e.stack[:base] }()
		for _, part := range parts {
			v := part(e)
			if v.isFault() {
				return v.raised()
			}
			e.stack = append(e.stack, v)
		}
		return assemble(e, e.stack[base:])
	}
}

func recordMaker(names []string) func(*Env, []Value) Value {
	return func(_ *Env, values []Value) Value {
		fields := make(Fields, len(names))
		for i, name := range names {
			fields[name] = values[i]
		}
		return Record(fields)
	}
}
