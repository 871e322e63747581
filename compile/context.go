package compile

import (
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/eval"
)

// The fields that the pipeline supplies to a PolicyRule's statements.
const (
	FieldPrincipal eval.Field = iota
	FieldAction
	FieldResource

	FieldBodyText
	FieldHasToolName
	FieldHost
	FieldMethod
	FieldPath
	FieldScheme
	FieldArgs
	// FieldFacts is the record of provider domains.
	FieldFacts

	FieldQuery
	FieldPort
	FieldHeaders
	FieldSandboxID
	FieldMCPMethod
	FieldTime
	FieldHour
	FieldWeekday
	FieldNamespace
	FieldAgent
	FieldAct

	// FirstAnnotation is the field of Annotations[0]. The others follow it.
	FirstAnnotation
)

// The entity types of a PolicyRule's request.
var (
	UserType   = eval.NewEntityType("APF::User")
	ActionType = eval.NewEntityType("APF::Action")
	ToolType   = eval.NewEntityType("APF::Tool")
)

// variables declares what a PolicyRule can read, apart from its own data.
func (c *compiler) variables() eval.Variables {
	supplied := c.Layout.Supplied
	text := func(field eval.Field) *eval.Input { return supplied(field, eval.KindString) }
	number := func(field eval.Field) *eval.Input { return supplied(field, eval.KindLong) }
	target := func(field eval.Field) *eval.Input { return supplied(field, eval.KindString, eval.KindAbsent) }

	request := eval.Declared(map[string]*eval.Input{
		"query":      text(FieldQuery),
		"port":       number(FieldPort),
		"headers":    supplied(FieldHeaders, eval.KindRecord),
		"sandbox_id": text(FieldSandboxID),
		"mcp_method": supplied(FieldMCPMethod, eval.KindString, eval.KindUnreadable),
		"time":       number(FieldTime),
		"hour":       number(FieldHour),
		"weekday":    number(FieldWeekday),
		"namespace":  text(FieldNamespace),
		"agent":      text(FieldAgent),
		"act":        text(FieldAct),
	}, nil)
	return eval.Variables{
		Principal: supplied(FieldPrincipal, eval.KindEntity),
		Action:    supplied(FieldAction, eval.KindEntity),
		Resource:  supplied(FieldResource, eval.KindEntity),
		Context: eval.Declared(map[string]*eval.Input{
			"body_text":     text(FieldBodyText),
			"has_tool_name": supplied(FieldHasToolName, eval.KindBool),
			"target_host":   target(FieldHost),
			"target_method": target(FieldMethod),
			"target_path":   target(FieldPath),
			"target_scheme": target(FieldScheme),
			"args":          supplied(FieldArgs, eval.KindRecord),
			"annotations":   c.annotationRecord(),
			"request":       request,
		}, supplied(FieldFacts, eval.KindRecord)),
	}
}

func (c *compiler) annotationRecord() *eval.Input {
	inputs := make(map[string]*eval.Input, len(c.Annotations))
	for i := range c.Annotations {
		annotation := &c.Annotations[i]
		field := FirstAnnotation + eval.Field(i)
		if annotation.isFlag() {
			annotation.Input = c.Layout.Flag(field)
			for _, test := range annotation.Tests {
				c.FlagsOfPattern[test.Pattern] = append(c.FlagsOfPattern[test.Pattern], field)
			}
		} else {
			annotation.Input = c.Layout.Supplied(field, annotation.kinds()...)
		}
		inputs[annotation.Name] = annotation.Input
	}
	return eval.Declared(inputs, nil)
}

// isFlag reports whether the annotation is false unless a scan of the body finds something.
func (a *Annotation) isFlag() bool {
	for _, test := range a.Tests {
		if test.Selector.From != FromBodyText || test.Op != Matches {
			return false
		}
	}
	return a.Output == bundle.OutputBool
}

func (a *Annotation) kinds() []eval.Kind {
	kinds := []eval.Kind{eval.KindBool}
	switch a.Output {
	case bundle.OutputString:
		kinds = []eval.Kind{eval.KindString, eval.KindAbsent}
	case bundle.OutputInteger:
		kinds = []eval.Kind{eval.KindLong, eval.KindAbsent}
	}
	for _, test := range a.Tests {
		if test.Selector.From == FromJSON || test.Selector.From == FromArgument || test.Op == Passthrough {
			return append(kinds, eval.KindFailed, eval.KindUnreadable)
		}
	}
	return kinds
}
