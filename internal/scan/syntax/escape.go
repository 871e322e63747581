package syntax

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	controlEscapes = map[rune]rune{'a': '\a', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}
	hexWidths      = map[rune]int{'x': 2, 'u': 4, 'U': 8}
	wordEscapes    = map[rune]Look{'b': WordBoundary, 'B': NotWordBoundary, '<': WordStart, '>': WordEnd}
	namedEdges     = map[string]Look{"start": WordStart, "end": WordEnd, "start-half": WordStartHalf, "end-half": WordEndHalf}
)

// escapedAtom parses what follows a backslash outside brackets.
func (p *parser) escapedAtom() (*Node, error) {
	switch {
	case p.accept("A"):
		return Assert(TextStart), nil
	case p.accept("z"):
		return Assert(TextEnd), nil
	case wordEscapes[p.peek()] != 0:
		return p.wordAssertion()
	case namesClass(p.peek()):
		class, err := p.escapedClass()
		return OneOf(class), err
	}
	r, err := p.escapedRune()
	return p.literal(r), err
}

func (p *parser) wordAssertion() (*Node, error) {
	look := wordEscapes[p.next()]
	if before := p.rest; look == WordBoundary && p.accept("{") {
		name := p.takeWhile(func(r rune) bool { return r == '-' || posixClasses["alpha"].Contains(r) })
		if name == "" {
			p.rest = before // a counted repeat of \b
		} else if look = namedEdges[name]; look == 0 || !p.accept("}") {
			return nil, errors.New(`\b{...} takes start, end, start-half or end-half`)
		}
	}
	if !p.has(flagUnicode) {
		look <<= asciiShift
	}
	return Assert(look), nil
}

// namesClass reports whether a backslash and letter stand for a class.
func namesClass(letter rune) bool { return strings.ContainsRune("dswpDSWP", letter) }

// escapedClass parses \d, \s, \w, \p or a negation of one, after the backslash.
func (p *parser) escapedClass() (Class, error) {
	letter := p.next()
	negated := unicode.IsUpper(letter)
	if letter = unicode.ToLower(letter); letter != 'p' {
		return p.finishClass(perlClass(letter, p.has(flagUnicode)), negated)
	}
	if !p.has(flagUnicode) {
		return nil, errors.New(`\p needs Unicode, which is off`)
	}
	query, ok := p.operand(1)
	if !ok {
		return nil, errors.New(`\p takes one letter, or a name in braces`)
	}
	class, unequal, ok := unicodeClass(query)
	if !ok {
		return nil, fmt.Errorf("the Unicode class %q is unknown or not supported", query)
	}
	return p.finishClass(p.folded(class), negated != unequal)
}

// escapedRune parses an escape for one character, after the backslash.
func (p *parser) escapedRune() (rune, error) {
	switch r := p.next(); {
	case r == endOfPattern:
		return 0, errors.New("the pattern ends in a backslash")
	case controlEscapes[r] != 0:
		return controlEscapes[r], nil
	case hexWidths[r] != 0:
		return p.hexRune(r)
	case '0' <= r && r <= '9':
		return 0, errors.New("back-references and octal escapes are not supported")
	case r >= utf8.RuneSelf || r == '<' || r == '>' || unicode.IsLetter(r):
		return 0, fmt.Errorf("the escape %#q is not supported here", `\`+string(r))
	default:
		return r, nil
	}
}

func (p *parser) hexRune(letter rune) (rune, error) {
	p.skipSpace()
	isByte := letter == 'x' && p.peek() != '{' && !p.has(flagUnicode)
	digits, ok := p.operand(hexWidths[letter])
	code, err := strconv.ParseUint(digits, 16, 31)
	switch {
	case !ok || err != nil || !utf8.ValidRune(rune(code)):
		return 0, fmt.Errorf(`\%c takes a character's number: %d hex digits, or any number of them in braces`,
			letter, hexWidths[letter])
	case isByte && code >= utf8.RuneSelf:
		return 0, errInvalidUTF8
	}
	return rune(code), nil
}

// operand reads what an escape applies to: text in braces, or else width characters.
func (p *parser) operand(width int) (text string, ok bool) {
	if p.skipSpace(); p.accept("{") {
		text = p.takeWhile(func(r rune) bool { return r != '}' })
		return text, p.accept("}")
	}
	text = p.takeWhile(func(rune) bool { width--; return width >= 0 })
	return text, width <= 0
}
