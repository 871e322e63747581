package bundle

import "github.com/sluice/sluice/internal/yamldoc"

// Annotator is a PolicyAnnotator: detectors that describe a request.
type Annotator struct {
	Document
	Annotations Field[[]Annotation]
}

// Annotation defines one key of context.annotations.
type Annotation struct {
	Part
	Name      Field[string]
	Output    Field[Output]
	SetTrueIf Field[Quantifier] // Any unless given
	Rules     Field[[]AnnotationRule]
}

// AnnotationRule applies an operation to one field of a request.
type AnnotationRule struct {
	Part
	Field     Field[string]
	Op        Field[Op]
	Pattern   Field[string]
	Value     Field[string]
	Prefix    Field[string]
	Suffix    Field[string]
	Substring Field[string]
	Threshold Field[int64]
}

// Output is the type of an annotation.
type Output string

// The types of an annotation.
const (
	OutputBool    Output = "bool"
	OutputString  Output = "string"
	OutputInteger Output = "integer"
)

// Quantifier says how many rules must match to make a bool annotation true.
type Quantifier string

// The values of set_true_if.
const (
	Any Quantifier = "any"
	All Quantifier = "all"
)

// Op is the operation of an annotation rule.
type Op string

// The operations of an annotation rule.
const (
	OpRegexMatch  Op = "regex_match"
	OpEquals      Op = "equals"
	OpStartsWith  Op = "startswith"
	OpEndsWith    Op = "endswith"
	OpContains    Op = "contains"
	OpGTE         Op = "gte"
	OpLTE         Op = "lte"
	OpLength      Op = "length"
	OpPassthrough Op = "passthrough"
)

func readAnnotations(spec *yamldoc.Mapping) Field[[]Annotation] {
	return yamldoc.List(spec.Only("description", "annotations").Get("annotations"), readAnnotation)
}

func readAnnotation(n yamldoc.Node) Annotation {
	m := n.Fields("name", "output", "set_true_if", "set_value_from", "rules")
	yamldoc.Enum(m.Get("set_value_from"), "first_match")
	return Annotation{
		Name:      m.Require("name").Text(),
		Output:    yamldoc.Enum(m.Require("output"), OutputBool, OutputString, OutputInteger),
		SetTrueIf: yamldoc.Enum(m.Get("set_true_if"), Any, All).Or(Any),
		Rules:     yamldoc.List(m.Get("rules"), readAnnotationRule),
		Part:      partOf(m),
	}
}

func readAnnotationRule(n yamldoc.Node) AnnotationRule {
	m := n.Mapping()
	keys := []string{"field", "op", "pattern", "value", "prefix", "suffix", "substring", "threshold"}
	if m.Has("threshold_from") {
		m.Get("threshold_from").Report(`"threshold_from" is not supported`,
			"give a fixed threshold, or use op passthrough and compare the annotation in Cedar")
		keys = append(keys, "threshold_from")
	}
	m.Only(keys...)
	return AnnotationRule{
		Field: m.Require("field").Text(),
		Op: yamldoc.Enum(m.Require("op"),
			OpRegexMatch, OpEquals, OpStartsWith, OpEndsWith, OpContains, OpGTE, OpLTE, OpLength, OpPassthrough),
		Pattern:   m.Get("pattern").Text(),
		Value:     m.Get("value").Text(),
		Prefix:    m.Get("prefix").Text(),
		Suffix:    m.Get("suffix").Text(),
		Substring: m.Get("substring").Text(),
		Threshold: readInt64(m.Get("threshold")),
		Part:      partOf(m),
	}
}
