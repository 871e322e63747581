package compile

import (
	"fmt"
	"iter"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/schema"
	"github.com/cedar-policy/cedar-go/x/exp/schema/validate"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/parallel"
)

// parsed is the statements of one definition, and its mistakes.
type parsed struct {
	statements         []*ast.Policy
	problems, warnings bundle.Problems
}

// parseAll yields each document with its statements. Parsing is most of the work of
// a load, so it runs in parallel, in batches that keep few syntax trees in memory.
func parseAll[D any](documents []D, parse func(*D) parsed) iter.Seq2[*D, parsed] {
	const batchSize = 256
	return func(yield func(*D, parsed) bool) {
		for batch := range slices.Chunk(documents, batchSize) {
			for i, result := range parallel.Map(runtime.GOMAXPROCS(0), batch, func(document D) parsed { return parse(&document) }) {
				if !yield(&batch[i], result) {
					return
				}
			}
		}
	}
}

func parseCedar(definition bundle.Source) (p parsed) {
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
	return p
}

func newValidator(schemaText string) (*validate.Validator, error) {
	var s schema.Schema
	if err := s.UnmarshalCedar([]byte(schemaText)); err != nil {
		return nil, err
	}
	resolved, err := s.Resolve()
	if err != nil {
		return nil, err
	}
	return validate.New(resolved, validate.WithStrict()), nil
}

// misfits lists the statements that a schema does not allow.
func (p *parsed) misfits(validator *validate.Validator, definition bundle.Source, hint string) (found bundle.Problems) {
	for i, statement := range p.statements {
		if err := validator.Policy(defaultID(i), statement); err != nil {
			found.Add(positionOf(statement, definition), "the statement does not fit the schema: "+strings.ReplaceAll(err.Error(), "\n", "; "), hint)
		}
	}
	return found
}

// annotations are a statement's own, such as @id, by name.
type annotations map[string]string

func annotationsOf(statement *ast.Policy) annotations {
	notes := make(annotations, len(statement.Annotations))
	for _, note := range statement.Annotations {
		notes[string(note.Key)] = string(note.Value)
	}
	return notes
}

func (a annotations) has(name string) bool {
	_, found := a[name]
	return found
}

var reasonCode = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

// code returns a forbid's @code, or "".
func (c *compiler) code(notes annotations, at bundle.Position) string {
	if notes.has("code") && !reasonCode.MatchString(notes["code"]) {
		c.problems.Add(at, fmt.Sprintf("@code(%q) is not a reason code", notes["code"]), "use up to 64 of a-z, 0-9 and _, starting with a letter")
	}
	return notes["code"]
}

func defaultID(number int) string { return "policy" + strconv.Itoa(number) }

func positionOf(statement *ast.Policy, definition bundle.Source) bundle.Position {
	return definition.At(statement.Position.Line, statement.Position.Column)
}
