package scan

import (
	"iter"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/scan/syntax"
)

type opcode uint8

const (
	opRead   opcode = iota // read a character of class, then go to next
	opAssert               // go to next if look holds
	opFork                 // go to next and, with lower priority, to other
	opAccept               // the pattern numbered other has matched
)

type instruction struct {
	op          opcode
	look        syntax.Look
	next, other int32
	class       syntax.Class
	ascii       [2]uint64 // the same class's ASCII part, as bits
}

func read(class syntax.Class, next int32) instruction {
	in := instruction{op: opRead, class: class, next: next}
	for r := range class.ASCII {
		in.ascii[r/64] |= 1 << (r % 64)
	}
	return in
}

// takes reports whether a read accepts r.
func (in *instruction) takes(r rune) bool {
	if c := uint32(r); c < utf8.RuneSelf {
		return in.ascii[c/64]>>(c%64)&1 != 0
	}
	return in.class.Contains(r)
}

// A program is a nondeterministic automaton over characters.
type program struct {
	code     []instruction
	start    int32
	looks    syntax.Look // all that its assertions test
	backward bool        // it reads a match from the end
	// startsAnywhere gives its first state a thread at every instruction, not only at start.
	startsAnywhere bool
}

func compileProgram(root *syntax.Node, backward bool) *program {
	p := &program{backward: backward}
	p.start = p.compile(root, p.emit(instruction{op: opAccept}))
	return p
}

func (p *program) emit(in instruction) int32 {
	p.code = append(p.code, in)
	return int32(len(p.code) - 1)
}

// compile emits code that matches n and then goes to next, and returns its entry.
func (p *program) compile(n *syntax.Node, next int32) int32 {
	switch n.Op {
	case syntax.OpClass:
		return p.emit(read(n.Class, next))
	case syntax.OpLook:
		p.looks |= n.Look
		return p.emit(instruction{op: opAssert, look: n.Look, next: next})
	case syntax.OpRepeat:
		return p.compileRepeat(n, next)
	case syntax.OpAlternate:
		entry := p.compile(n.Subs[0], next)
		for _, sub := range n.Subs[1:] {
			entry = p.emit(fork(entry, p.compile(sub, next), false))
		}
		return entry
	}
	for i := range n.Subs {
		if !p.backward {
			i = len(n.Subs) - 1 - i
		}
		next = p.compile(n.Subs[i], next)
	}
	return next
}

// compileRepeat gives loops the shape that Rust does: where a round can be
// empty, the shape decides which match is preferred.
func (p *program) compileRepeat(n *syntax.Node, exit int32) int32 {
	sub, entry, copies := n.Subs[0], exit, n.Min
	if n.Max == syntax.Unbounded {
		loop := p.emit(instruction{})
		body := p.compile(sub, loop)
		p.code[loop] = fork(body, exit, n.Lazy)
		switch {
		case n.Min > 0:
			entry, copies = body, n.Min-1
		case sub.MinLen > 0:
			entry = loop
		default:
			entry = p.emit(p.code[loop])
		}
	} else {
		for range n.Max - n.Min {
			entry = p.emit(fork(p.compile(sub, entry), exit, n.Lazy))
		}
	}
	for range copies {
		entry = p.compile(sub, entry)
	}
	return entry
}

func fork(first, second int32, swap bool) instruction {
	if swap {
		first, second = second, first
	}
	return instruction{op: opFork, next: first, other: second}
}

// A closure follows a program's forks and assertions at one position of a text.
type closure struct {
	code    []instruction
	holds   syntax.Look
	visited []uint64 // the round in which each instruction was last reached
	round   uint64
	stack   []int32
}

// begin starts on a new position, at which the given assertions hold.
func (c *closure) begin(p *program, holds syntax.Look) {
	if len(c.visited) < len(p.code) {
		c.visited = make([]uint64, len(p.code))
	}
	c.code, c.holds = p.code, holds
	c.round++
}

// from yields, by priority, the reads and accepts that pc leads to and that
// have not yet been reached at this position.
func (c *closure) from(pc int32) iter.Seq2[int32, *instruction] {
	return func(yield func(int32, *instruction) bool) {
		c.stack = append(c.stack[:0], pc)
		for pc := c.pop(); pc >= 0 && yield(pc, &c.code[pc]); pc = c.pop() {
			continue
		}
	}
}

// pop returns the next read or accept, or -1.
func (c *closure) pop() int32 {
	for len(c.stack) > 0 {
		pc := c.stack[len(c.stack)-1]
		c.stack = c.stack[:len(c.stack)-1]
		if c.visited[pc] == c.round {
			continue
		}
		c.visited[pc] = c.round
		switch in := &c.code[pc]; {
		case in.op == opFork:
			c.stack = append(c.stack, in.other, in.next)
		case in.op != opAssert:
			return pc
		case in.look&c.holds != 0:
			c.stack = append(c.stack, in.next)
		}
	}
	return -1
}
