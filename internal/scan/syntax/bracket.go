package syntax

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

var errUnclosedClass = errors.New("a character class is not closed")

// setOperators share one precedence, below that of union, and group from the left.
var setOperators = map[string]func(Class, Class) Class{
	"&&": Class.intersect,
	"--": Class.minus,
	"~~": Class.symmetricDifference,
}

// bracket parses a class after its opening bracket.
func (p *parser) bracket() (Class, error) {
	if err := p.descend(); err != nil {
		return nil, err
	}
	p.skipSpace()
	negated := p.accept("^")
	class, err := p.members(p.leadingLiterals())
	for err == nil && !p.accept("]") {
		operate := p.setOperator()
		p.rest = p.rest[2:]
		var right Class
		if right, err = p.members(nil); err == nil {
			class, err = p.counted(operate(class, right))
		}
	}
	if err != nil {
		return nil, err
	}
	p.depth--
	return p.finishClass(class, negated)
}

// leadingLiterals reads the hyphens, or the one bracket, that stand for themselves at a class's start.
func (p *parser) leadingLiterals() []Range {
	if p.takeWhile(func(r rune) bool { return r == '-' }) != "" {
		return Single('-')
	}
	if p.accept("]") {
		return Single(']')
	}
	return nil
}

func (p *parser) setOperator() func(Class, Class) Class {
	return setOperators[p.rest[:min(2, len(p.rest))]]
}

// members adds to ranges all that comes before the next operator or closing bracket.
func (p *parser) members(ranges []Range) (Class, error) {
	for p.skipSpace(); p.peek() != ']' && p.setOperator() == nil; p.skipSpace() {
		member, err := p.member()
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, member...)
	}
	return classOf(ranges), nil
}

// member parses one item of a class, with its other cases if the flags ask for them.
func (p *parser) member() (Class, error) {
	if class, negated, ok := p.posixClass(); ok {
		return p.finishClass(p.folded(class), negated)
	}
	if p.accept("[") {
		return p.bracket()
	}
	if !p.atEscapedClass() {
		return p.runeRange()
	}
	p.next()
	class, err := p.escapedClass()
	if err == nil && p.acceptRangeHyphen() {
		err = errors.New(`a range cannot start at a class; write \- for a hyphen`)
	}
	return class, err
}

func (p *parser) atEscapedClass() bool {
	return len(p.rest) >= 2 && p.rest[0] == '\\' && namesClass(rune(p.rest[1]))
}

// posixClass reads [:name:] or [:^name:]. With any other name it is a nested class.
func (p *parser) posixClass() (class Class, negated, ok bool) {
	before := p.rest
	if p.accept("[:") {
		negated = p.accept("^")
		for name, class := range posixClasses {
			if p.accept(name + ":]") {
				return class, negated, true
			}
		}
	}
	p.rest = before
	return nil, false, false
}

func (p *parser) runeRange() (Class, error) {
	lo, err := p.memberRune()
	if err != nil || !p.acceptRangeHyphen() {
		return p.folded(Single(lo)), err
	}
	hi, err := p.memberRune()
	if err != nil {
		return nil, err
	}
	if hi < lo {
		return nil, fmt.Errorf("the range from %q to %q runs backwards", lo, hi)
	}
	return p.folded(Class{{lo, hi}}), nil
}

// acceptRangeHyphen reads a hyphen unless it is the last member or starts an operator.
func (p *parser) acceptRangeHyphen() bool {
	p.skipSpace()
	after, found := strings.CutPrefix(p.rest, "-")
	if p.has(flagExtended) {
		// As in Rust, this look passes the mark that opens a comment but not its text.
		after = strings.TrimPrefix(strings.TrimLeftFunc(after, unicode.IsSpace), "#")
		after = strings.TrimLeftFunc(after, unicode.IsSpace)
	}
	if !found || strings.HasPrefix(after, "]") || strings.HasPrefix(after, "-") {
		return false
	}
	p.next()
	p.skipSpace()
	return true
}

func (p *parser) memberRune() (r rune, err error) {
	switch r = p.next(); r {
	case endOfPattern:
		return 0, errUnclosedClass
	case '\\':
		r, err = p.escapedRune()
	}
	if r >= utf8.RuneSelf && !p.has(flagUnicode) {
		return 0, errors.New("with Unicode off, a class holds only ASCII")
	}
	return r, err
}

// folded returns class with the other cases that the flags in force call for.
func (p *parser) folded(class Class) Class {
	switch {
	case !p.has(flagFoldCase):
		return class
	case p.has(flagUnicode):
		return class.fold()
	}
	return union(class, class.intersect(anyASCII).fold().intersect(anyASCII))
}

// finishClass negates class if asked to, and checks the result.
func (p *parser) finishClass(class Class, negated bool) (Class, error) {
	if negated {
		class = class.complement()
	}
	if !p.has(flagUnicode) && !class.IsASCII() {
		return nil, errInvalidUTF8
	}
	return p.counted(class)
}

// counted charges class to the pattern's allowance of ranges.
func (p *parser) counted(class Class) (Class, error) {
	if p.ranges += len(class); p.ranges > maxRanges {
		return nil, errManyRanges
	}
	return class, nil
}
