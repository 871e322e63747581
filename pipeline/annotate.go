package pipeline

import (
	"slices"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/eval"
)

// annotate computes an annotation. Every test runs, even after the answer is
// known, so that a fault in one counts wherever it stands in the list.
func (d *Decider) annotate(annotation *compile.Annotation) eval.Value {
	first, fault := eval.Absent(), eval.Absent()
	passed := 0
	for i := range annotation.Tests {
		test := &annotation.Tests[i]
		result := d.runTest(test)
		switch {
		case result.Kind() == eval.KindAbsent:
			continue
		case result.Kind() < eval.KindBool:
			if fault.Kind() != eval.KindFailed {
				fault = result
			}
		case passed == 0 && annotation.Output == bundle.OutputString:
			first = eval.String(test.Value)
		case passed == 0:
			first = result
		}
		passed++
	}
	switch {
	case fault.Kind() != eval.KindAbsent:
		return fault
	case annotation.Output != bundle.OutputBool:
		return first
	case annotation.All:
		return eval.Bool(passed == len(annotation.Tests))
	}
	return eval.Bool(passed > 0)
}

// runTest returns Absent for a test that does not pass, and otherwise a fault, the
// number that it yields, or true.
func (d *Decider) runTest(test *compile.Test) eval.Value {
	field := d.field(test.Selector)
	if len(field.values) > 0 && field.values[0].Kind() == eval.KindFailed {
		return field.values[0]
	}
	if test.Op == compile.Matches {
		return trueOrAbsent(slices.Contains(d.matches(field, test.Selector), test.Pattern))
	}
	result := eval.Absent()
	for _, value := range field.values {
		next := measure(test, value)
		switch {
		case next.Kind() == eval.KindAbsent:
		case result.Kind() == eval.KindAbsent || test.Op == compile.Length && next.Int() > result.Int():
			result = next
		case test.Op == compile.Passthrough && next != result:
			return eval.Unreadable("the field has several values, which differ")
		}
	}
	return result
}

// measure applies a numeric test to one value of a field.
func measure(test *compile.Test, value eval.Value) eval.Value {
	switch kind := value.Kind(); {
	case kind == eval.KindString && test.Op == compile.Length:
		return lengthOf(value.Text())
	case kind == eval.KindString:
		value = integerIn(value.Text())
	case test.Op == compile.Length || kind != eval.KindLong && kind != eval.KindUnreadable:
		return eval.Absent()
	}
	switch {
	case value.Kind() != eval.KindLong || test.Op == compile.Passthrough:
		return value
	case test.Op == compile.AtLeast:
		return trueOrAbsent(value.Int() >= test.Threshold)
	}
	return trueOrAbsent(value.Int() <= test.Threshold)
}

func trueOrAbsent(passed bool) eval.Value {
	if passed {
		return eval.Bool(true)
	}
	return eval.Absent()
}

// raisedFlags lists the flags that use a pattern found in the body.
func (d *Decider) raisedFlags() []eval.Field {
	a := &d.annotator
	if !a.flagsListed {
		for _, pattern := range d.matches(d.field(d.snapshot.BodyText), d.snapshot.BodyText) {
			a.flags = append(a.flags, d.snapshot.FlagsOfPattern[pattern]...)
		}
		slices.Sort(a.flags)
		a.flags, a.flagsListed = slices.Compact(a.flags), true
	}
	return a.flags
}
