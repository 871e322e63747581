package syntax

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxNesting = 250
	maxSize    = 250_000   // see Node.size
	maxRanges  = 1_000_000 // in all the classes of a pattern, which bounds the time to parse it
)

var (
	errTooDeep       = fmt.Errorf("the pattern nests more than %d levels deep", maxNesting)
	errTooLarge      = fmt.Errorf("the pattern has more than %d parts once its repeats are written out", maxSize)
	errManyRanges    = fmt.Errorf("the pattern's classes hold more than %d character ranges", maxRanges)
	errUnclosedGroup = errors.New("a group is not closed")
	errBadCount      = errors.New(`a counted repeat must read {n}, {n,} or {n,m}; write \{ for a brace`)
	errInvalidUTF8   = errors.New("with Unicode off, the pattern could match invalid UTF-8")
)

const endOfPattern = -1

type parser struct {
	rest   string // the pattern's unread part
	flags  flags
	depth  int
	ranges int
	names  map[string]bool
}

// Parse returns the tree of expr, or an error that names what is wrong with it.
func Parse(expr string) (*Node, error) {
	if !utf8.ValidString(expr) {
		return nil, errors.New("the pattern is not valid UTF-8")
	}
	p := parser{rest: expr, flags: flagUnicode, names: map[string]bool{}}
	n, err := p.alternation()
	switch {
	case err != nil:
		return nil, err
	case p.rest != "":
		return nil, errors.New("a closing parenthesis has no group to close")
	case n.height > maxNesting:
		return nil, errTooDeep
	case n.size > maxSize:
		return nil, errTooLarge
	}
	return n, nil
}

func (p *parser) alternation() (*Node, error) {
	var branches []*Node
	for {
		branch, err := p.concatenation()
		if err != nil {
			return nil, err
		}
		branches = append(branches, branch)
		if !p.accept("|") {
			return Alternate(branches...), nil
		}
	}
}

func (p *parser) concatenation() (*Node, error) {
	var items []*Node
	for p.skipSpace(); p.rest != "" && p.peek() != '|' && p.peek() != ')'; p.skipSpace() {
		item, err := p.atom()
		if err != nil {
			return nil, err
		}
		if item == nil {
			continue
		}
		if item, err = p.repeats(item); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return Concat(items...), nil
}

// atom parses one repeatable item. It returns nil for a group that only sets flags.
func (p *parser) atom() (*Node, error) {
	switch r := p.next(); r {
	case '(':
		return p.group()
	case '[':
		class, err := p.bracket()
		return OneOf(class), err
	case '.':
		return p.dot()
	case '^':
		return p.anchor(TextStart, LineStart, LineStartCRLF), nil
	case '$':
		return p.anchor(TextEnd, LineEnd, LineEndCRLF), nil
	case '?', '*', '+', '{':
		return nil, fmt.Errorf("%q has nothing before it to repeat", r)
	case '\\':
		return p.escapedAtom()
	default:
		return p.literal(r), nil
	}
}

func (p *parser) literal(r rune) *Node { return OneOf(p.folded(Single(r))) }

func (p *parser) dot() (*Node, error) {
	switch {
	case !p.has(flagUnicode):
		return nil, errInvalidUTF8
	case p.has(flagDotAll):
		return OneOf(anyRune), nil
	case p.has(flagCRLF):
		return OneOf(Class{{'\n', '\n'}, {'\r', '\r'}}.complement()), nil
	}
	return OneOf(Single('\n').complement()), nil
}

func (p *parser) anchor(text, line, crlf Look) *Node {
	switch {
	case !p.has(flagMultiLine):
		return Assert(text)
	case p.has(flagCRLF):
		return Assert(crlf)
	}
	return Assert(line)
}

// repeats applies to n each repeat operator that follows it.
func (p *parser) repeats(n *Node) (*Node, error) {
	for {
		p.skipSpace()
		least, most := 0, Unbounded
		switch {
		case p.accept("*"):
		case p.accept("+"):
			least = 1
		case p.accept("?"):
			most = 1
		case p.accept("{"):
			var err error
			if least, most, err = p.counts(); err != nil {
				return nil, err
			}
		default:
			return n, nil
		}
		n = Repeat(n, least, most, p.accept("?") != p.has(flagSwapGreed))
	}
}

// counts parses a counted repeat after its opening brace.
func (p *parser) counts() (least, most int, err error) {
	if least, err = p.count(); err != nil {
		return 0, 0, err
	}
	most = least
	if p.accept(",") {
		if p.skipSpace(); p.peek() == '}' {
			most = Unbounded
		} else if most, err = p.count(); err != nil {
			return 0, 0, err
		}
	}
	if !p.accept("}") {
		return 0, 0, errBadCount
	}
	if least > most {
		return 0, 0, fmt.Errorf("the repeat {%d,%d} counts backwards", least, most)
	}
	p.skipSpace()
	return least, most, nil
}

// count parses a number, around which white space is allowed in every mode.
func (p *parser) count() (int, error) {
	p.skipSpace()
	p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
	digits := p.takeWhile(func(r rune) bool { return '0' <= r && r <= '9' })
	p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
	if digits == "" {
		return 0, errBadCount
	}
	n, err := strconv.Atoi(digits)
	if err != nil || n >= Unbounded {
		return 0, errTooLarge
	}
	return n, nil
}

// descend enters a group or class; the caller undoes it with p.depth--.
func (p *parser) descend() error {
	if p.depth++; p.depth > maxNesting {
		return errTooDeep
	}
	return nil
}

func (p *parser) peek() rune {
	if p.rest == "" {
		return endOfPattern
	}
	r, _ := utf8.DecodeRuneInString(p.rest)
	return r
}

func (p *parser) next() rune {
	r := p.peek()
	if r != endOfPattern {
		p.rest = p.rest[utf8.RuneLen(r):]
	}
	return r
}

func (p *parser) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// takeWhile reads characters that satisfy wanted, skipping space among and after them.
func (p *parser) takeWhile(wanted func(rune) bool) string {
	var taken strings.Builder
	for p.skipSpace(); p.rest != "" && wanted(p.peek()); p.skipSpace() {
		taken.WriteRune(p.next())
	}
	return taken.String()
}

// skipSpace passes white space and comments, under the x flag only.
func (p *parser) skipSpace() {
	for p.has(flagExtended) {
		p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
		if !p.accept("#") {
			return
		}
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
}
