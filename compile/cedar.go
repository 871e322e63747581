package compile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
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
	at := textPosition{1, 1}
	for _, match := range append(semicolonOrOpaque.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		if token := text[match[0]:match[1]]; token != ";" && token != "" {
			continue
		}
		piece := text[start:match[1]]
		var list cedar.PolicyList
		if err := list.UnmarshalCedar([]byte(piece)); err != nil {
			offset, message, hint := explainSyntax(piece, err)
			fault := at.after(piece[:offset])
			p.problems.Add(definition.At(fault.line, fault.column), message, hint)
		}
		for _, policy := range list {
			statement := (*ast.Policy)(policy.AST())
			begins := at.after(piece[:statement.Position.Offset])
			statement.Position.Line, statement.Position.Column = begins.line, begins.column
			p.statements = append(p.statements, statement)
		}
		start, at = match[1], at.after(piece)
	}
}

// textPosition is a line and column in a definition.
type textPosition struct{ line, column int }

func (p textPosition) after(text string) textPosition {
	if lastBreak := strings.LastIndexByte(text, '\n'); lastBreak >= 0 {
		p, text = textPosition{p.line + strings.Count(text, "\n"), 1}, text[lastBreak+1:]
	}
	return textPosition{p.line, p.column + utf8.RuneCountInString(text)}
}

var (
	// The parser gives a position only as part of its message.
	syntaxError  = regexp.MustCompile(`(?s)<input>:(\d+):(\d+):?\s*(?:"(?:[^"\\]|\\.)*": )?(.*)$`)
	wrongToken   = regexp.MustCompile(`(?s)^exact got (.*) want (.*)$`)
	templateSlot = regexp.MustCompile(`(==|\bin)\s*(\?(?:principal|resource))\b`)
)

// explainSyntax says where in a statement its error is, and what it is.
func explainSyntax(statement string, err error) (offset int, message, hint string) {
	if slot := templateSlot.FindStringSubmatchIndex(statement); slot != nil {
		return slot[4], "template slot " + statement[slot[4]:slot[5]] + " is not supported",
			"nothing links templates, so the statement could never fire; name the entity"
	}
	message = err.Error()
	if parts := syntaxError.FindStringSubmatch(message); parts != nil {
		line, _ := strconv.Atoi(parts[1])
		column, _ := strconv.Atoi(parts[2])
		offset, message = endOfTokenBefore(statement, textPosition{line, column}), parts[3]
	}
	if tokens := wrongToken.FindStringSubmatch(message); tokens != nil {
		if message = fmt.Sprintf("expected %q", tokens[2]); tokens[1] != "" {
			message += fmt.Sprintf(", but found %q", tokens[1])
		}
	}
	message = strings.Replace(message, "invalid primary", "expected an expression", 1)
	return offset, "invalid Cedar: " + message, `a statement reads: permit (principal, action == APF::Action::"TOOL", resource) when { … };`
}

// endOfTokenBefore steps back from where the parser stopped, which is past the
// token at fault and may be on a later line.
func endOfTokenBefore(text string, stopped textPosition) (offset int) {
	at := textPosition{1, 1}
	for i, r := range text {
		if at == stopped {
			break
		}
		if at = at.after(string(r)); !unicode.IsSpace(r) {
			offset = i
		}
	}
	return offset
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

func defaultID(number int) string { return "policy" + strconv.Itoa(number) }

func positionOf(statement *ast.Policy, definition bundle.Source) bundle.Position {
	return definition.At(statement.Position.Line, statement.Position.Column)
}
