package pipeline

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
)

// A string argument x also gives x_len, and x_num if it spells an integer.
const (
	lengthSuffix = "_len"
	numberSuffix = "_num"
)

// arguments is context.args.
type arguments Decider

const forged = "the caller sent a field that is derived from another argument"

func (a *arguments) Attribute(_ *eval.Env, name string) eval.Value {
	sent := (*Decider)(a).argument(name)
	base, isLength := strings.CutSuffix(name, lengthSuffix)
	if !isLength {
		if base = strings.TrimSuffix(name, numberSuffix); base == name {
			return sent
		}
	}
	source := (*Decider)(a).argument(base)
	if source.Kind() == eval.KindFailed {
		return source
	}
	if source.Kind() != eval.KindString || sent.Kind() == eval.KindFailed {
		return sent
	}
	derived := integerIn(source.Text())
	if isLength {
		derived = lengthOf(source.Text())
	}
	switch {
	case sent.Kind() == eval.KindAbsent:
		return derived
	case derived.Kind() == eval.KindAbsent:
		return eval.Failed(forged) // even `has` would answer as the caller chose
	}
	return eval.Unreadable(forged)
}

func (a *arguments) Names(*eval.Env) (names []string) {
	if direct := a.request.Direct; direct != nil {
		for _, argument := range direct.Arguments {
			names = append(names, argument.Name, argument.Name+lengthSuffix, argument.Name+numberSuffix)
		}
	}
	for _, argument := range a.body.Arguments {
		names = append(names, argument.Name)
		if argument.Value.Kind() == rawjson.String {
			names = append(names, argument.Name+lengthSuffix, argument.Name+numberSuffix)
		}
	}
	return names
}

// sentArguments is a call's arguments, and nothing derived from them.
type sentArguments Decider

func (a *sentArguments) Attribute(_ *eval.Env, name string) eval.Value {
	return (*Decider)(a).argument(name)
}

func (a *sentArguments) Names(*eval.Env) (names []string) {
	for _, argument := range a.body.Arguments {
		names = append(names, argument.Name)
	}
	return names
}

// argument returns one of a call's arguments as it was sent.
func (d *Decider) argument(name string) eval.Value {
	if d.request.Direct != nil {
		return d.directArgument(name)
	}
	value, found := d.body.Argument(name)
	return eval.FromMember(value, found, &d.body.Arena)
}

func lengthOf(text string) eval.Value { return eval.Long(int64(utf8.RuneCountInString(text))) }

// integerIn reads a sign and ASCII digits, with any white space around them.
func integerIn(text string) eval.Value {
	text = strings.TrimSpace(text)
	// ParseInt would copy the text into its error, and most text is no number.
	if strings.TrimLeft(text, "+-0123456789") != "" || text == "" {
		return eval.Absent()
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return eval.Absent()
	}
	return eval.Long(n)
}
