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

	"github.com/sluice/sluice/compile/bundle"
)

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
		if err := list.UnmarshalCedar([]byte(escapeLineBreaks(piece))); err != nil {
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

// escapeLineBreaks mends the strings that span lines, which Cedar allows and cedar-go
// does not. The breaks move behind the string, so that later lines keep their numbers.
func escapeLineBreaks(text string) string {
	return semicolonOrOpaque.ReplaceAllStringFunc(text, func(token string) string {
		return strings.ReplaceAll(token, "\n", `\n`) + strings.Repeat("\n", strings.Count(token, "\n"))
	})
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
