package compile

import (
	"fmt"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/scan"
)

// Annotators is the compiled form of every PolicyAnnotator.
type Annotators struct {
	Annotations []Annotation
	// Selectors has one entry for each field that an annotation reads.
	Selectors []*Selector
	// BodyText is the selector of the whole body, or nil.
	BodyText *Selector
	// FlagsOfPattern lists the flags that each of BodyText's patterns can raise.
	FlagsOfPattern map[int32][]eval.Field
	// Selection holds the pointers of all FromJSON selectors.
	Selection rawjson.Selection
}

// Annotation is one key of context.annotations.
type Annotation struct {
	Name   string
	Input  *eval.Input
	Output bundle.Output
	// All says that a bool needs every test to pass.
	All   bool
	Tests []Test
}

// Test is one rule of an annotation.
type Test struct {
	Selector *Selector
	Op       TestOp
	// Pattern is the place among the selector's patterns, for Matches.
	Pattern   int32
	Threshold int64
	// Value is what a string annotation becomes if the test passes.
	Value string
}

// TestOp is what a Test does. Every test of text is a pattern, so that one scan
// of a field settles them all.
type TestOp uint8

// The operations.
const (
	Matches TestOp = iota
	AtLeast
	AtMost
	Length
	Passthrough
)

func (c *compiler) annotators(annotators []bundle.Annotator) {
	c.FlagsOfPattern = map[int32][]eval.Field{}
	for _, annotator := range annotators {
		for _, annotation := range annotator.Annotations.Value {
			c.annotation(annotation)
		}
	}
	for _, draft := range c.selectors {
		if len(draft.patterns) > 0 {
			draft.Patterns = scan.NewSet(draft.patterns)
		}
	}
}

func (c *compiler) annotation(spec bundle.Annotation) {
	annotation := Annotation{Name: spec.Name.Value, Output: spec.Output.Value, All: spec.SetTrueIf.Value == bundle.All}
	if len(spec.Rules.Value) == 0 && !spec.Faulty {
		c.problems.Add(spec.Rules.Position, fmt.Sprintf("annotation %q has no rules", annotation.Name),
			"add one, such as {field: body_text, op: contains, substring: secret}")
	}
	for _, rule := range spec.Rules.Value {
		if test, ok := c.test(rule, spec.Output); ok {
			annotation.Tests = append(annotation.Tests, test)
		}
	}
	if _, taken := c.annotations[annotation.Name]; taken {
		c.problems.Add(spec.Name.Position, fmt.Sprintf("annotation %q is defined twice", annotation.Name),
			"all annotators share one set of names; rename one, or join their rules")
	} else if spec.Name.OK() {
		c.annotations[annotation.Name] = len(c.Annotations)
		c.Annotations = append(c.Annotations, annotation)
	}
}

var numericOps = map[bundle.Op]TestOp{
	bundle.OpGTE: AtLeast, bundle.OpLTE: AtMost, bundle.OpLength: Length, bundle.OpPassthrough: Passthrough,
}

func (c *compiler) test(rule bundle.AnnotationRule, output bundle.Field[bundle.Output]) (Test, bool) {
	selector := c.selector(rule.Field)
	if !rule.Op.OK() {
		return Test{}, false
	}
	test := Test{Op: numericOps[rule.Op.Value], Threshold: rule.Threshold.Value, Value: rule.Value.Value}
	if output.OK() {
		c.checkOutput(rule, test.Op, output.Value)
	}
	switch test.Op {
	case Matches:
		test.Pattern = c.pattern(rule, selector)
	case AtLeast, AtMost:
		c.requireOperand(rule, "threshold", rule.Threshold.Given)
	}
	if selector == nil {
		return Test{}, false
	}
	test.Selector = selector.Selector
	return test, true
}

func (c *compiler) checkOutput(rule bundle.AnnotationRule, op TestOp, output bundle.Output) {
	switch yieldsNumber := op >= Length; {
	case yieldsNumber && output != bundle.OutputInteger:
		c.problems.Add(rule.Op.Position, fmt.Sprintf("%s gives a number, but the output is %s", rule.Op.Value, output),
			"use output: integer, and compare the number in Cedar")
	case !yieldsNumber && output == bundle.OutputInteger:
		c.problems.Add(rule.Op.Position, fmt.Sprintf("%s gives no number, but the output is integer", rule.Op.Value),
			"use length or passthrough, or output: bool")
	case output == bundle.OutputString && !rule.Value.Given && rule.Op.Value != bundle.OpEquals:
		c.problems.Add(rule.Position, "a rule of a string annotation has no value",
			"add value: with the text that the annotation takes when the rule matches")
	}
}

func (c *compiler) requireOperand(rule bundle.AnnotationRule, name string, given bool) {
	if !given {
		c.problems.Add(rule.Position, fmt.Sprintf("%s has no %s", rule.Op.Value, name), fmt.Sprintf("add %s: to this rule", name))
	}
}

// pattern adds a test of text to the selector's patterns, and returns its place.
func (c *compiler) pattern(rule bundle.AnnotationRule, selector *selectorDraft) int32 {
	name, operand := "pattern", rule.Pattern
	switch rule.Op.Value {
	case bundle.OpEquals:
		name, operand = "value", rule.Value
	case bundle.OpStartsWith:
		name, operand = "prefix", rule.Prefix
	case bundle.OpEndsWith:
		name, operand = "suffix", rule.Suffix
	case bundle.OpContains:
		name, operand = "substring", rule.Substring
	}
	if c.requireOperand(rule, name, operand.Given); !operand.OK() {
		return 0
	}
	if selector == nil {
		selector = &selectorDraft{places: map[string]int32{}} // the pattern may have a fault of its own
	}
	identity := name + ":" + operand.Value
	if place, seen := selector.places[identity]; seen {
		return place
	}
	pattern, err := parsePattern(rule.Op.Value, operand.Value)
	if err != nil {
		c.problems.Add(operand.Position, "invalid pattern: "+err.Error(),
			"patterns are Rust regexes, without look-around or back-references; in YAML, put them in single quotes")
		return 0
	}
	selector.places[identity] = int32(len(selector.patterns))
	selector.patterns = append(selector.patterns, pattern)
	return selector.places[identity]
}

func parsePattern(op bundle.Op, operand string) (*scan.Pattern, error) {
	if op == bundle.OpRegexMatch {
		return scan.Parse(operand)
	}
	whole := op == bundle.OpEquals
	return scan.Literal(operand, whole || op == bundle.OpStartsWith, whole || op == bundle.OpEndsWith), nil
}
