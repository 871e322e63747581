package scan

import (
	"math"
	"slices"

	"github.com/sluice/sluice/internal/scan/syntax"
)

// maxSlack is the widest range of counts that a fragment keeps exactly.
const maxSlack = 4

// stubWide is how many wide characters a fragment keeps when it cannot have them all.
const stubWide = 2

// A fragment is something that every match of a pattern contains. It is chosen
// to be rare in ordinary text and to need few states.
type fragment struct {
	node   *syntax.Node // nil if the part cannot be in a fragment
	length int          // characters to tell apart on its longest path
	wide   int          // those of them that may be most any letter
	rarity int          // see classRarity
}

func (f fragment) isNone() bool { return f.node == nil }

// plus returns f with the measures of other counted in, the given number of times.
func (f fragment) plus(other fragment, times int) fragment {
	f.length += times * other.length
	f.wide += times * other.wide
	f.rarity += times * other.rarity
	return f
}

// A shape says which fragments a filter takes.
type shape struct {
	maxLength int
	// maxWide bounds the costly characters: as any other fragment can begin
	// among them, the more patterns there are, the more states each one needs.
	maxWide int
	// frugal spares states at the cost of false candidates: no loops, and no
	// common classes at the end of a fragment that is rare without them. Those
	// cost the most, as any other fragment can begin among their characters.
	frugal bool
}

func (s shape) withMaxWide(most int) shape {
	s.maxWide = most
	return s
}

func (s shape) fits(f fragment) bool { return f.length <= s.maxLength && f.wide <= s.maxWide }

func (s shape) admits(f fragment) bool {
	return !f.isNone() && s.fits(f) && (!s.frugal || f.node.MaxLen != syntax.Unbounded)
}

// chooseFragment returns the rarest fragment of n of shape s. It may be empty.
func chooseFragment(n *syntax.Node, s shape) (fragment, *reach) {
	parts := flatten(nil, n)
	loose := loosenEach(parts)
	if n.MinLen == n.MaxLen && n.MinLen > 0 && !s.frugal && !slices.ContainsFunc(loose, fragment.isNone) {
		if whole := join(syntax.OpConcat, loose); s.fits(whole) {
			r := newReach(parts, whole)
			r.isExact = true
			return whole, r
		}
	}
	best, end := bestFragment(parts, loose, s)
	if widest, _ := bestFragment(parts, loose, s.withMaxWide(s.maxLength)); widest.rarity > best.rarity {
		// Near-misses will pass a fragment that is cut short anyway, so it may as well be cheap.
		if stub, stubEnd := bestFragment(parts, loose, s.withMaxWide(min(stubWide, s.maxWide))); stub.rarity >= rareEnough {
			best, end = stub, stubEnd
		}
	}
	return best, newReach(parts[:end], best)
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

// bestFragment slides a window over parts, given with their loosened forms,
// and returns the rarest that it saw and where that ends.
func bestFragment(parts []*syntax.Node, loose []fragment, s shape) (best fragment, end int) {
	var window, bestWindow fragment
	var first, bestFirst, bestEnd int
	for i, part := range parts {
		if !s.admits(loose[i]) {
			if inner := fragmentOfBranches(part, s); inner.rarity > best.rarity {
				best, end = inner, i+1
			}
			window, first = fragment{}, i+1
			continue
		}
		window = window.plus(loose[i], 1)
		for ; first <= i && (!s.fits(window) || loose[first].rarity == 0); first++ {
			window = window.plus(loose[first], -1)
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
		parts := flatten(nil, sub)
		branches[i], _ = bestFragment(parts, loosenEach(parts), s)
	}
	return join(syntax.OpAlternate, branches)
}

// loosen returns a fragment that matches all that n does, with wide ranges of counts made endless.
func loosen(n *syntax.Node) fragment {
	switch n.Op {
	case syntax.OpClass:
		return fragment{n, 1, classWidth(n.Class), classRarity(n.Class)}
	case syntax.OpLook:
		return fragment{n, 0, 0, lookRarity(n.Look)}
	case syntax.OpRepeat:
		return loosenRepeat(n)
	}
	subs := loosenEach(n.Subs)
	if slices.ContainsFunc(subs, fragment.isNone) {
		return fragment{}
	}
	return join(n.Op, subs)
}

func loosenEach(nodes []*syntax.Node) []fragment {
	loose := make([]fragment, len(nodes))
	for i, n := range nodes {
		if i > 0 && n == nodes[i-1] { // a repeat written out
			loose[i] = loose[i-1]
		} else {
			loose[i] = loosen(n)
		}
	}
	return loose
}

func loosenRepeat(n *syntax.Node) fragment {
	sub, most, copies := loosen(n.Subs[0]), n.Max, n.Max
	if n.Max-n.Min > maxSlack {
		if runsThroughProse(n) {
			return fragment{}
		}
		most, copies = syntax.Unbounded, max(n.Min, 1)
	}
	if sub.isNone() {
		return fragment{}
	}
	return fragment{syntax.Repeat(sub.node, n.Min, most, false), sub.length * copies, sub.wide * copies, sub.rarity * n.Min}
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
		sum = sum.plus(sub, 1)
		worst.length, worst.wide, worst.rarity = max(worst.length, sub.length), max(worst.wide, sub.wide), min(worst.rarity, sub.rarity)
	}
	if op == syntax.OpConcat {
		sum.node = syntax.Concat(nodes...)
		return sum
	}
	worst.node = syntax.Alternate(nodes...)
	return worst
}
