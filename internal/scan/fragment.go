package scan

import (
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/scan/syntax"
)

// maxSlack is the widest range of counts that a fragment keeps exactly.
const maxSlack = 4

// A fragment is something that every match of a pattern contains. It is chosen
// to be rare in ordinary text and to need few states.
type fragment struct {
	node   *syntax.Node // nil if the part cannot be in a fragment
	length int          // characters to tell apart on its longest path
	rarity int          // see classRarity
}

// A shape says which fragments a filter takes.
type shape struct {
	maxLength int
	// frugal spares states at the cost of false candidates: no loops, and no
	// common classes at the end of a fragment that is rare without them. Those
	// cost the most, as any other fragment can begin among their characters.
	frugal bool
}

func (s shape) admits(f fragment) bool {
	return f.node != nil && f.length <= s.maxLength && (!s.frugal || f.node.MaxLen != syntax.Unbounded)
}

// A reach bounds the text from a match's start to the end of its fragment.
type reach struct {
	length      int
	ascii       [utf8.RuneSelf]bool
	beyondASCII bool
	mayBeEmpty  bool // the fragment, and so perhaps that text
}

// chooseFragment returns the rarest fragment of n of shape s. It may be empty.
func chooseFragment(n *syntax.Node, s shape) (fragment, *reach) {
	parts := flatten(nil, n)
	best, end := bestFragment(parts, s)
	r := &reach{mayBeEmpty: best.node.MinLen == 0}
	for _, part := range parts[:end] {
		r.include(part)
	}
	return best, r
}

// flatten appends the parts that n matches in a row, with required repeats written out.
func flatten(parts []*syntax.Node, n *syntax.Node) []*syntax.Node {
	switch {
	case n.Op == syntax.OpConcat:
		for _, sub := range n.Subs {
			parts = flatten(parts, sub)
		}
	case n.Op == syntax.OpRepeat && n.Min > 0:
		parts = append(parts, slices.Repeat(flatten(nil, n.Subs[0]), n.Min)...)
		if n.Max == syntax.Unbounded {
			parts = append(parts, syntax.Repeat(n.Subs[0], 0, n.Max, false))
		} else if n.Max > n.Min {
			parts = append(parts, syntax.Repeat(n.Subs[0], 0, n.Max-n.Min, false))
		}
	default:
		parts = append(parts, n)
	}
	return parts
}

// bestFragment slides a window over parts, and returns the rarest that it saw and where that ends.
func bestFragment(parts []*syntax.Node, s shape) (best fragment, end int) {
	loose := make([]fragment, len(parts))
	var window, bestWindow fragment
	var first, bestFirst, bestEnd int
	for i, part := range parts {
		if loose[i] = loosen(part); !s.admits(loose[i]) {
			if inner := fragmentOfBranches(part, s); inner.rarity > best.rarity {
				best, end = inner, i+1
			}
			window, first = fragment{}, i+1
			continue
		}
		window.length += loose[i].length
		window.rarity += loose[i].rarity
		for ; first <= i && (window.length > s.maxLength || loose[first].rarity == 0); first++ {
			window.length -= loose[first].length
			window.rarity -= loose[first].rarity
		}
		if window.rarity > bestWindow.rarity {
			bestWindow, bestFirst, bestEnd = window, first, i+1
		}
	}
	if best.rarity > bestWindow.rarity {
		return best, end
	}
	for s.frugal && bestWindow.rarity >= rareEnough && loose[bestEnd-1].rarity < common {
		bestEnd--
		bestWindow.rarity -= loose[bestEnd].rarity
	}
	return join(syntax.OpConcat, loose[bestFirst:bestEnd]), bestEnd
}

// fragmentOfBranches serves a choice that does not fit as a whole, with a fragment of each branch.
func fragmentOfBranches(n *syntax.Node, s shape) fragment {
	if n.Op != syntax.OpAlternate {
		return fragment{}
	}
	branches := make([]fragment, len(n.Subs))
	for i, sub := range n.Subs {
		branches[i], _ = bestFragment(flatten(nil, sub), s)
	}
	return join(syntax.OpAlternate, branches)
}

// loosen returns a fragment that matches all that n does, with wide ranges of counts made endless.
func loosen(n *syntax.Node) fragment {
	switch n.Op {
	case syntax.OpClass:
		return fragment{n, 1, classRarity(n.Class)}
	case syntax.OpLook:
		return fragment{n, 0, lookRarity(n.Look)}
	case syntax.OpRepeat:
		return loosenRepeat(n)
	}
	subs := make([]fragment, len(n.Subs))
	for i, sub := range n.Subs {
		if subs[i] = loosen(sub); subs[i].node == nil {
			return fragment{}
		}
	}
	return join(n.Op, subs)
}

func loosenRepeat(n *syntax.Node) fragment {
	sub, most, copies := loosen(n.Subs[0]), n.Max, n.Max
	if n.Max-n.Min > maxSlack {
		if runsThroughProse(n) {
			return fragment{}
		}
		most, copies = syntax.Unbounded, max(n.Min, 1)
	}
	if sub.node == nil {
		return fragment{}
	}
	return fragment{syntax.Repeat(sub.node, n.Min, most, false), sub.length * copies, sub.rarity * n.Min}
}

// runsThroughProse reports whether a loop such as .* could stay alive for most
// of a text. Each of those would double the states that the text visits.
func runsThroughProse(n *syntax.Node) bool {
	for leaf := range n.Leaves {
		if leaf.Class.Contains(' ') && frequency(leaf.Class) > 0.9 {
			return true
		}
	}
	return false
}

// join makes the concatenation or the alternation of subs.
func join(op syntax.Op, subs []fragment) fragment {
	var sum, worst fragment
	nodes := make([]*syntax.Node, len(subs))
	worst.rarity = math.MaxInt
	for i, sub := range subs {
		nodes[i] = sub.node
		sum.length, sum.rarity = sum.length+sub.length, sum.rarity+sub.rarity
		worst.length, worst.rarity = max(worst.length, sub.length), min(worst.rarity, sub.rarity)
	}
	if op == syntax.OpConcat {
		sum.node = syntax.Concat(nodes...)
		return sum
	}
	worst.node = syntax.Alternate(nodes...)
	return worst
}

// Rarity is counted in eighths of a bit: each bit halves the places that match.
const (
	rarityPerBit = 8
	everywhere   = 3 * rarityPerBit / 2
	common       = 3 * rarityPerBit
	rareEnough   = 16 * rarityPerBit
)

func classRarity(class syntax.Class) int {
	return 1 + int(-rarityPerBit*math.Log2(min(max(frequency(class), 0.001), 1)))
}

func lookRarity(look syntax.Look) int {
	if look == syntax.TextStart || look == syntax.TextEnd {
		return 16 * rarityPerBit
	}
	return rarityPerBit
}

// frequency guesses what share of ordinary text is in class. It sways speed only.
func frequency(class syntax.Class) float64 {
	share := 0.0
	for r := range class.ASCII {
		switch {
		case r == ' ':
			share += 0.1
		case unicode.IsLower(r):
			share += 0.018
		case unicode.IsDigit(r):
			share += 0.01
		case unicode.IsPrint(r):
			share += 0.0055
		}
	}
	return share
}

func (r *reach) include(n *syntax.Node) {
	r.length = syntax.Sum(r.length, n.MaxLen)
	for leaf := range n.Leaves {
		for member := range leaf.Class.ASCII {
			r.ascii[member] = true
		}
		r.beyondASCII = r.beyondASCII || !leaf.Class.IsASCII()
	}
}

// earliestStart returns a boundary, not before floor, at or before the start
// of any match whose fragment ends at or after boundary i.
func (r *reach) earliestStart(in reader, i, floor int) int {
	for left := r.length; i > floor && (left > 0 || r.length == syntax.Unbounded); left-- {
		c, start := rune(in.text[i-1]), i-1
		if !in.standsAlone(start) {
			c, start = in.before(i)
		}
		if c < utf8.RuneSelf && !r.ascii[c] || c >= utf8.RuneSelf && !r.beyondASCII {
			break
		}
		i = start
	}
	return i
}
