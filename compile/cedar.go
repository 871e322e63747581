package compile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/schema"
	"github.com/cedar-policy/cedar-go/x/exp/schema/validate"

	"github.com/sluice/sluice/compile/bundle"
)

// parsed is the statements of one definition, and its mistakes.
type parsed struct {
	statements []*ast.Policy
	problems   bundle.Problems
}

// parseCedar parses a definition and, if it has a schema, validates it.
func parseCedar(definition, declared bundle.Source) (p parsed) {
	if !definition.OK() {
		return p
	}
	var list cedar.PolicyList
	if err := list.UnmarshalCedar([]byte(definition.Value)); err != nil {
		p.parseEach(definition)
	}
	for _, policy := range list {
		p.statements = append(p.statements, (*ast.Policy)(policy.AST()))
	}
	if declared.OK() {
		p.validate(definition, declared)
	}
	return p
}

var semicolonOrOpaque = regexp.MustCompile(`;|"(?s:[^"\\]|\\.)*"|//.*`)

// parseEach parses one statement at a time, since the parser stops at its first error.
func (p *parsed) parseEach(definition bundle.Source) {
	text, start := definition.Value, 0
	line, column := 1, 1
	for _, match := range append(semicolonOrOpaque.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		if token := text[match[0]:match[1]]; token != ";" && token != "" {
			continue
		}
		piece := text[start:match[1]]
		var list cedar.PolicyList
		if err := list.UnmarshalCedar([]byte(strings.Repeat(" ", column-1) + piece)); err != nil {
			p.reportSyntax(definition, line-1, piece, err)
		}
		for _, policy := range list {
			statement := (*ast.Policy)(policy.AST())
			statement.Position.Line += line - 1
			p.statements = append(p.statements, statement)
		}
		if lastBreak := strings.LastIndexByte(piece, '\n'); lastBreak >= 0 {
			line, column, piece = line+strings.Count(piece, "\n"), 1, piece[lastBreak+1:]
		}
		start, column = match[1], column+utf8.RuneCountInString(piece)
	}
}

// The parsers give positions only as part of their messages.
var (
	errorPosition = regexp.MustCompile(`(?s)^.*?<input>:(\d+):(\d+):?\s*(.*)$`)
	templateSlot  = regexp.MustCompile(`\?(principal|resource)\b`)
)

func (p *parsed) reportSyntax(source bundle.Source, linesBefore int, piece string, err error) {
	at, message := source.At(linesBefore+1, 1), err.Error()
	if parts := errorPosition.FindStringSubmatch(message); parts != nil {
		line, _ := strconv.Atoi(parts[1])
		column, _ := strconv.Atoi(parts[2])
		at, message = source.At(linesBefore+line, column), parts[3]
	}
	if slot := templateSlot.FindString(piece); slot != "" && strings.HasPrefix(message, `"?"`) {
		p.problems.Add(at, "template slot "+slot+" is not supported", "nothing links templates, so it could never fire; name the entity")
		return
	}
	p.problems.Add(at, "invalid Cedar: "+message, `a statement reads: permit (principal, action == APF::Action::"TOOL", resource) when { … };`)
}

func (p *parsed) validate(definition, declared bundle.Source) {
	const hint = "the schema only checks types; correct it, or remove it"
	var s schema.Schema
	if err := s.UnmarshalCedar([]byte(declared.Value)); err != nil {
		p.problems.Add(declared.Position, fmt.Sprintf("invalid schema: %v", err), hint)
		return
	}
	resolved, err := s.Resolve()
	if err != nil {
		p.problems.Add(declared.Position, fmt.Sprintf("invalid schema: %v", err), hint)
		return
	}
	validator := validate.New(resolved, validate.WithStrict())
	for i, statement := range p.statements {
		if err := validator.Policy(defaultID(i), statement); err != nil {
			message := strings.ReplaceAll(err.Error(), "\n", "; ")
			p.problems.Add(positionOf(statement, definition), "the statement does not fit the schema: "+message, "correct the statement or the schema")
		}
	}
}

func defaultID(place int) string { return "policy" + strconv.Itoa(place) }

func positionOf(statement *ast.Policy, definition bundle.Source) bundle.Position {
	return definition.At(statement.Position.Line, statement.Position.Column)
}
