package eval

import (
	"strings"

	"github.com/sluice/sluice/internal/rawjson"
)

// glob is a `like` pattern, split at its wildcards.
type glob struct {
	// prefix is the whole pattern if it has no wildcard.
	prefix, suffix string
	middle         []string
	wild           bool
}

// likeOperator matches a pattern given in Cedar's JSON form.
func likeOperator(parts rawjson.Value) *operator {
	var g glob
	c := parts.Cursor()
	for range c.Elements() {
		part := c.Skip()
		if part.Kind() != rawjson.Object {
			if g.wild = true; g.suffix != "" {
				g.middle, g.suffix = append(g.middle, g.suffix), ""
			}
			continue
		}
		literal, _ := part.Member("Literal")
		if text := literal.Text(new(rawjson.Arena)); g.wild {
			g.suffix += text
		} else {
			g.prefix += text
		}
	}
	op := unaryOp(KindString, aBool, func(_ *Env, v Value) Value { return Bool(g.matches(v.s)) })
	op.glob = &g
	return op
}

func (g *glob) matches(text string) bool {
	text, found := strings.CutPrefix(text, g.prefix)
	if !g.wild {
		return found && text == ""
	}
	for i := 0; found && i < len(g.middle); i++ {
		_, text, found = strings.Cut(text, g.middle[i])
	}
	return found && strings.HasSuffix(text, g.suffix)
}

// guard tests the longer of the pattern's literal ends.
func (g *glob) guard(input *Input) Guard {
	test := Test{HasPrefix, Key{kind: KindString, s: g.prefix}}
	switch {
	case !g.wild:
		test.Relation = Equals
	case len(g.suffix) > len(g.prefix):
		test = Test{HasSuffix, Key{kind: KindString, s: g.suffix}}
	case g.prefix == "":
		return guardOf(input, 1<<KindString)
	}
	return guardOf(input, 0, test)
}
