package index

import "slices"

// Substrings finds the first of many names that holds a given text, in time that
// depends on the text alone. It is the suffix automaton of the names, joined.
type Substrings struct {
	// words holds each state in turn, with its edges right after it, so that
	// following a name stays within a few cache lines.
	words []word
}

// word is a state's first name and number of edges, or an edge's byte and the
// place of the state that it leads to.
type word struct{ what, where int32 }

// NewSubstrings indexes names, numbering them from zero.
func NewSubstrings(names []string) *Substrings {
	a := automaton{states: []state{{shorter: none, edges: none}}}
	var last int32
	for i, name := range names {
		for _, c := range []byte(name) {
			last = a.extend(last, int32(c), int32(i))
		}
		last = a.extend(last, separator, int32(i))
	}
	return &Substrings{a.pack()}
}

// First returns the number of the first name that holds text, which is not empty.
func (s *Substrings) First(text string) (name int, found bool) {
	var at int32
	for _, c := range []byte(text) {
		edges := s.words[at+1:][:s.words[at].where]
		i := slices.IndexFunc(edges, func(edge word) bool { return edge.what == int32(c) })
		if i < 0 {
			return 0, false
		}
		at = edges[i].where
	}
	return int(s.words[at].what), at != 0
}

// automaton is Substrings while it grows.
type automaton struct {
	states []state
	edges  []edge
}

// state stands for the substrings that end at the same places.
type state struct {
	length    int32 // of the longest
	shorter   int32 // the state of the longest suffix that ends in more places
	firstName int32
	edges     int32 // the head of a list
}

type edge struct {
	on, to, next int32
}

const (
	none = -1
	// separator joins the names, and is no byte of any text.
	separator = 256
)

func (a *automaton) pack() []word {
	words := make([]word, 0, len(a.states)+len(a.edges))
	places := make([]int32, len(a.states))
	for i, s := range a.states {
		places[i], words = int32(len(words)), append(words, word{what: s.firstName})
		for e := s.edges; e != none; e = a.edges[e].next {
			words = append(words, word{a.edges[e].on, a.edges[e].to})
			words[places[i]].where++
		}
	}
	for _, place := range places {
		for i := range words[place].where {
			words[place+1+i].where = places[words[place+1+i].where]
		}
	}
	return words
}

func (a *automaton) edge(from int32, on int32) *edge {
	for i := a.states[from].edges; i != none; i = a.edges[i].next {
		if a.edges[i].on == on {
			return &a.edges[i]
		}
	}
	return nil
}

func (a *automaton) addEdge(from int32, on int32, to int32) {
	a.edges = append(a.edges, edge{on, to, a.states[from].edges})
	a.states[from].edges = int32(len(a.edges) - 1)
}

func (a *automaton) addState(length, shorter, firstName int32) int32 {
	a.states = append(a.states, state{length, shorter, firstName, none})
	return int32(len(a.states) - 1)
}

// extend adds one symbol to the text whose whole is the state last.
func (a *automaton) extend(last int32, on int32, name int32) int32 {
	added := a.addState(a.states[last].length+1, 0, name)
	from := last
	for ; from != none && a.edge(from, on) == nil; from = a.states[from].shorter {
		a.addEdge(from, on, added)
	}
	if from == none {
		return added
	}
	old := a.edge(from, on).to
	if a.states[old].length == a.states[from].length+1 {
		a.states[added].shorter = old
		return added
	}
	// Only the shorter substrings of old end here too, so they move to a copy.
	clone := a.addState(a.states[from].length+1, a.states[old].shorter, a.states[old].firstName)
	for i := a.states[old].edges; i != none; i = a.edges[i].next {
		a.addEdge(clone, a.edges[i].on, a.edges[i].to)
	}
	for ; from != none && a.edge(from, on).to == old; from = a.states[from].shorter {
		a.edge(from, on).to = clone
	}
	a.states[old].shorter, a.states[added].shorter = clone, clone
	return added
}
