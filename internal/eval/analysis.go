package eval

// Errors says which of a statement's errors affect a decision.
type Errors Kinds

// The choices.
const (
	NoErrors Errors = 0
	// ProvokedErrors are all but ReadAbsent.
	ProvokedErrors = Errors(anyKind &^ (1 << KindAbsent))
	AllErrors      = Errors(anyKind)
)

// Counts reports whether an outcome is one of these errors.
func (e Errors) Counts(outcome Outcome) bool {
	return outcome == Erred && e != NoErrors || outcome == ReadAbsent && e == AllErrors
}

// behaviour holds a guard for each thing that a condition can do.
type behaviour struct{ isTrue, isFalse, errs Guard }

// analysis derives guards. It follows the order of evaluation, so that a test
// never excuses a statement from an error raised before that test.
type analysis struct{ counted Errors }

func (a analysis) behaviour(t *term) behaviour {
	switch t.form {
	case constant:
		return behaviour{when(t.value.IsTrue()), when(t.value == Bool(false)), a.misfits(t, aBool)}
	case read:
		return behaviour{equalTo(t.input, Key{kind: KindBool, n: 1}), equalTo(t.input, Key{kind: KindBool}), a.misfits(t, aBool)}
	case has:
		present := valueKinds | 1<<KindUnreadable
		return behaviour{
			guardOf(t.input, present),
			guardOf(t.input, 1<<KindAbsent),
			either(a.misfits(t.operands[0], valueKinds|1<<KindFailed|1<<KindUnreadable), guardOf(t.input, Kinds(a.counted)&orFails)),
		}
	case not:
		return a.behaviour(t.operands[0]).negated()
	case and:
		return a.behaviour(t.operands[0]).and(a.behaviour(t.operands[1]))
	case or:
		return a.behaviour(t.operands[0]).negated().and(a.behaviour(t.operands[1]).negated()).negated()
	case choice:
		condition, then, otherwise := a.behaviour(t.operands[0]), a.behaviour(t.operands[1]), a.behaviour(t.operands[2])
		branches := func(x, y Guard) Guard { return either(both(condition.isTrue, x), both(condition.isFalse, y)) }
		return behaviour{
			branches(then.isTrue, otherwise.isTrue),
			branches(then.isFalse, otherwise.isFalse),
			either(condition.errs, branches(then.errs, otherwise.errs)),
		}
	}
	return behaviour{t.trueWhen(), always, a.misfits(t, aBool)}
}

func (b behaviour) negated() behaviour { return behaviour{b.isFalse, b.isTrue, b.errs} }

func (b behaviour) and(right behaviour) behaviour {
	return behaviour{
		both(b.isTrue, right.isTrue),
		either(b.isFalse, both(b.isTrue, right.isFalse)),
		either(b.errs, both(b.isTrue, right.errs)),
	}
}

// misfits guards the counted errors of using a term where those kinds are accepted.
func (a analysis) misfits(t *term, accepted Kinds) Guard {
	wrong := Kinds(a.counted) &^ accepted
	switch {
	case a.counted == NoErrors:
		return never
	case t.form == constant:
		return when(wrong.Has(t.value.kind))
	case t.form == read && t.input.essential:
		return guardOf(t.input, anyKind&^accepted)
	case t.form == read:
		return guardOf(t.input, wrong)
	case t.form != apply || t.operator.gives&wrong != 0:
		return always
	}
	var errs Guard
	for i, operand := range t.operands {
		accepts := t.operator.accepts[i]
		if t.operator.searches && operand.form != constant {
			accepts &= scalarKinds
		}
		errs = either(errs, a.misfits(operand, accepts))
	}
	return errs
}

// trueWhen guards the comparisons that an index can look up.
func (t *term) trueWhen() Guard {
	if input, key, ok := t.equality(); ok {
		return equalTo(input, key)
	}
	switch {
	case t.form == apply && t.operator.glob != nil && t.operands[0].form == read:
		return t.operator.glob.guard(t.operands[0].input)
	case t.operator == opContains && t.operands[0].form == constant && t.operands[1].form == read:
		if set := t.operands[0].value; set.kind == KindSet && len(set.detail.elements.list) <= maxTests {
			return equalTo(t.operands[1].input, set.detail.elements.list...)
		}
	}
	return always
}

func equalTo(input *Input, keys ...Key) Guard {
	var others Kinds
	tests := make([]Test, 0, len(keys))
	for _, key := range keys {
		if key.kind <= KindEntity {
			tests = append(tests, Test{Equals, key})
		} else {
			others |= KindsOf(key.kind)
		}
	}
	return guardOf(input, others, tests...)
}
