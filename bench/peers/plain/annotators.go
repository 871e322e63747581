package main

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/cedar-policy/cedar-go"

	"github.com/sluice/sluice/compile/bundle"
)

// annotators are a bundle's annotations, with each distinct pattern compiled once.
type annotators struct {
	annotations map[string]bundle.Annotation
	patterns    map[string]*regexp.Regexp
}

func newAnnotators(b *bundle.Bundle) (annotators, error) {
	a := annotators{annotations: map[string]bundle.Annotation{}, patterns: map[string]*regexp.Regexp{}}
	for _, annotator := range b.Annotators {
		for _, annotation := range annotator.Annotations.Value {
			a.annotations[annotation.Name.Value] = annotation
			for _, rule := range annotation.Rules.Value {
				if rule.Field.Value != "body_text" || rule.Op.Value != bundle.OpRegexMatch {
					return a, fmt.Errorf("%s: only patterns in body_text are supported", annotation.Name.Value)
				}
				pattern, err := regexp.Compile(rule.Pattern.Value)
				if err != nil {
					return a, err
				}
				a.patterns[rule.Pattern.Value] = pattern
			}
		}
	}
	return a, nil
}

// annotate computes every annotation. A pattern may match the text as sent, or
// with its escapes resolved.
func (a annotators) annotate(b *body) cedar.RecordMap {
	matched := make(map[string]bool, len(a.patterns))
	for source, pattern := range a.patterns {
		matched[source] = pattern.Match(b.text) || b.resolved != nil && pattern.Match(b.resolved)
	}
	values := cedar.RecordMap{}
	for name, annotation := range a.annotations {
		rules := annotation.Rules.Value
		first := slices.IndexFunc(rules, func(r bundle.AnnotationRule) bool { return matched[r.Pattern.Value] })
		if annotation.Output.Value == bundle.OutputBool {
			values[cedar.String(name)] = cedar.Boolean(first >= 0)
		} else if first >= 0 {
			values[cedar.String(name)] = cedar.String(rules[first].Value.Value)
		}
	}
	return values
}

func (a annotators) redact(text []byte, redaction bundle.Redaction) []byte {
	for _, rule := range a.annotations[redaction.Annotation.Value].Rules.Value {
		text = a.patterns[rule.Pattern.Value].ReplaceAllLiteral(text, []byte(redaction.With.Value))
	}
	return text
}
