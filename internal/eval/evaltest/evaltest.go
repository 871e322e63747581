// Package evaltest makes random Cedar statements and requests over one small
// vocabulary, so that conditions often hold, often fail and often err.
package evaltest

import (
	"fmt"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rawjson/jsontest"
)

// The fields of a Request.
const (
	action eval.Field = iota
	host
	hour
	args
	label
	firstFlag
)

// World is a layout, and a source of statements and requests for it.
type World struct {
	*jsontest.Generator
	Layout    eval.Layout
	variables eval.Variables
	compiler  *eval.Compiler
}

// New returns the world of that seed.
func New(seed uint64) *World {
	w := &World{Generator: jsontest.New(seed)}
	w.compiler = eval.NewCompiler(&w.Layout)
	w.variables = eval.Variables{
		Principal: eval.Constant(eval.NewEntityType("User").Entity("u")),
		Action:    w.Layout.Supplied(action, eval.KindEntity),
		Resource:  eval.Constant(eval.NewEntityType("Tool").Entity("t")),
		Context: eval.Declared(map[string]*eval.Input{
			"host":  w.Layout.Supplied(host, eval.KindString),
			"hour":  w.Layout.Supplied(hour, eval.KindLong),
			"args":  w.Layout.Supplied(args, eval.KindRecord),
			"label": w.Layout.Supplied(label, eval.KindString, eval.KindAbsent),
			"f0":    w.Layout.Flag(firstFlag),
			"f1":    w.Layout.Flag(firstFlag + 1),
		}, nil),
	}
	return w
}

// Compile compiles a statement in this world.
func (w *World) Compile(statement *ast.Policy) eval.Statement {
	return w.compiler.Compile(statement, w.variables)
}

// Request is one request's inputs. It is an eval.Source.
type Request struct {
	Action, Host string
	Hour         int64
	// Args is a JSON object, and Label is absent when empty.
	Args, Label string
	Flags       [2]bool
}

// Load implements eval.Source.
func (r *Request) Load(field eval.Field) eval.Value {
	switch {
	case field == action:
		return eval.NewEntityType("Action").Entity(r.Action)
	case field == host:
		return eval.String(r.Host)
	case field == hour:
		return eval.Long(r.Hour)
	case field == args:
		return eval.FromJSON(rawjson.Value(r.Args), nil)
	case field == label && r.Label == "":
		return eval.Absent()
	case field == label:
		return eval.String(r.Label)
	}
	return eval.Bool(r.Flags[field-firstFlag])
}

// Raised implements eval.Source.
func (r *Request) Raised() (flags []eval.Field) {
	for i, raised := range r.Flags {
		if raised {
			flags = append(flags, firstFlag+eval.Field(i))
		}
	}
	return flags
}

func (w *World) word() string { return w.Pick("a", "b", "ab", "abc", "bc", "cab") }

// Request returns a random request. An unruly one may hold values that Cedar lacks.
func (w *World) Request(unruly bool) *Request {
	var members []string
	for _, key := range []string{"x", "y"} {
		if unruly && w.IntN(10) == 0 {
			key = strings.ToUpper(key)
		}
		if w.IntN(4) > 0 {
			members = append(members, w.Quote(key)+":"+w.json(2, unruly))
		}
	}
	return &Request{
		Action: w.word(), Host: w.word(), Hour: w.Int64N(3), Label: w.Pick("", w.word()),
		Args: "{" + strings.Join(members, ",") + "}", Flags: [2]bool{w.IntN(3) == 0, w.IntN(3) == 0},
	}
}

func (w *World) json(depth int, unruly bool) string {
	switch choice := w.IntN(10); {
	case choice == 0 && unruly:
		return w.Pick("0.5", "null")
	case choice < 3 && depth > 0:
		return "[" + w.list(0, func() string { return w.json(depth-1, unruly) }) + "]"
	case choice < 4 && depth > 0:
		return `{"x":` + w.json(depth-1, unruly) + "}"
	case choice < 7:
		return w.Quote(w.word())
	}
	return w.Pick("0", "1", "2", "true", "false", "9223372036854775807")
}

func (w *World) list(atLeast int, item func() string) string {
	items := make([]string, atLeast+w.IntN(3))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ",")
}

// Statement returns a random statement, as text and parsed.
func (w *World) Statement() (string, *ast.Policy) {
	scope := w.Pick("action", "action == "+w.action(), "action in "+w.action(), "action in ["+w.list(1, w.action)+"]")
	clauses := make([]string, w.IntN(3))
	for i := range clauses {
		clauses[i] = w.Pick(" when { ", " when { ", " unless { ") + w.condition(w.IntN(4)) + " }"
	}
	text := "permit (principal, " + scope + ", resource)" + strings.Join(clauses, "") + ";"
	var policy cedar.Policy
	if err := policy.UnmarshalCedar([]byte(text)); err != nil {
		panic(fmt.Sprint(text, err))
	}
	return text, (*ast.Policy)(policy.AST())
}

func (w *World) action() string { return `Action::"` + w.word() + `"` }

func (w *World) constant() string {
	text := `"` + w.word() + `"`
	return w.Pick(text, text, text, "1", "true", w.action(), "["+text+"]", "[1, 2]", "{x: "+text+"}", `decimal("1.0")`)
}

func (w *World) input() string {
	return w.Pick("action", "context.host", "context.host", "context.hour", "context.label", "context.missing",
		"context.args.x", "context.args.x", "context.args.y", "context.args.x.x", "context.f0")
}

func (w *World) condition(depth int) string {
	if depth > 0 {
		a, b := w.condition(depth-1), w.condition(w.IntN(depth))
		return "(" + w.Pick(a+" && "+b, a+" && "+b, a+" || "+b, a+" || "+b, "!"+a, "if "+a+" then "+b+" else "+w.condition(0)) + ")"
	}
	in, set := w.input(), "["+w.list(0, w.constant)+"]"
	return "(" + w.Pick(
		in+" == "+w.constant(), in+" == "+w.constant(), w.constant()+" == "+in, in+" != "+w.constant(), in+" == "+w.input(),
		in+` like "`+w.Pick("", "*", "a*", "ab*", "*b", "*ab", "a*c", "*b*", "ab", "*a*b*", "a*b*b", "ab*bc")+`"`,
		set+".contains("+in+")", set+".contains("+in+")", in+".contains("+w.constant()+")", "["+in+"].containsAny("+set+")",
		in+".containsAll("+w.input()+")", in+".containsAny("+set+")", in+".isEmpty()",
		in+" > 1", in+" + 1 < "+w.input(), in+" in ["+w.action()+"]", in+" is Action",
		"context has label", "context.args has x", "context.args has x.x", in+" has x",
		in, "context.f0", "context.f1", "true", "false",
	) + ")"
}
