package syntax

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

type flags uint8

// flagLetters spells the flags, in the order of their bits.
const flagLetters = "imsUuxR"

const (
	flagFoldCase flags = 1 << iota
	flagMultiLine
	flagDotAll
	flagSwapGreed
	flagUnicode
	flagExtended
	flagCRLF
)

func (p *parser) has(f flags) bool { return p.flags&f != 0 }

// group parses what follows an opening parenthesis. It returns nil for
// (?flags), whose flags last until the enclosing group ends.
func (p *parser) group() (*Node, error) {
	outer := p.flags
	p.skipSpace()
	var err error
	switch {
	case p.accept("?=") || p.accept("?!") || p.accept("?<=") || p.accept("?<!"):
		err = errors.New("look-ahead and look-behind are not supported")
	case p.accept("?P<") || p.accept("?<"):
		err = p.groupName()
	case p.accept("?:"):
	case p.accept("?"):
		if err = p.setFlags(); err == nil && p.next() == ')' {
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	n, err := p.groupBody()
	p.flags = outer
	return n, err
}

func (p *parser) groupBody() (*Node, error) {
	if err := p.descend(); err != nil {
		return nil, err
	}
	n, err := p.alternation()
	if err == nil && !p.accept(")") {
		err = errUnclosedGroup
	}
	p.depth--
	return n, err
}

func (p *parser) groupName() error {
	name, rest, closed := strings.Cut(p.rest, ">")
	switch {
	case !closed:
		return errors.New("a group's name is not closed")
	case !isGroupName(name):
		return fmt.Errorf("%q is not a valid group name", name)
	case p.names[name]:
		return fmt.Errorf("two groups are named %q", name)
	}
	p.names[name], p.rest = true, rest
	return nil
}

func isGroupName(name string) bool {
	for i, r := range name {
		opens := r == '_' || alphabetic().Contains(r)
		continues := unicode.IsNumber(r) || strings.ContainsRune(".[]", r)
		if !opens && (i == 0 || !continues) {
			return false
		}
	}
	return name != ""
}

// setFlags applies a list such as "im-s", stopping before its ':' or ')'.
func (p *parser) setFlags() error {
	end := strings.IndexAny(p.rest, ":)")
	if end < 0 {
		return errUnclosedGroup
	}
	list := p.rest[:end]
	if list == "" || strings.HasSuffix(list, "-") {
		return errors.New("a flag is missing after (? or its minus sign")
	}
	for i, letter := range list {
		bit := strings.IndexRune(flagLetters, letter)
		switch {
		case strings.ContainsRune(list[:i], letter):
			return fmt.Errorf("%q is repeated in a list of flags", letter)
		case letter == '-':
		case bit < 0:
			return fmt.Errorf("%q is not one of the flags %s", letter, flagLetters)
		case strings.Contains(list[:i], "-"):
			p.flags &^= 1 << bit
		default:
			p.flags |= 1 << bit
		}
	}
	p.rest = p.rest[end:]
	return nil
}
