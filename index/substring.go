package index

// Substrings finds the first of many names that holds a given text, in time that
// depends on the text alone. It is the suffix automaton of the names, joined.
type Substrings struct {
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
	on       int16
	to, next int32
}

const (
	none = -1
	// separator joins the names, and is no byte of any text.
	separator = 256
)

// NewSubstrings indexes names, numbering them from zero.
func NewSubstrings(names []string) *Substrings {
	s := &Substrings{states: []state{{shorter: none, firstName: none, edges: none}}}
	var last int32
	for i, name := range names {
		for _, c := range []byte(name) {
			last = s.extend(last, int16(c), int32(i))
		}
		last = s.extend(last, separator, int32(i))
	}
	return s
}

// First returns the number of the first name that holds text, which is not empty.
func (s *Substrings) First(text string) (name int, found bool) {
	var at int32
	for i := range len(text) {
		e := s.edge(at, int16(text[i]))
		if e == nil {
			return 0, false
		}
		at = e.to
	}
	return int(s.states[at].firstName), at != 0
}

func (s *Substrings) edge(from int32, on int16) *edge {
	for i := s.states[from].edges; i != none; i = s.edges[i].next {
		if s.edges[i].on == on {
			return &s.edges[i]
		}
	}
	return nil
}

func (s *Substrings) addEdge(from int32, on int16, to int32) {
	s.edges = append(s.edges, edge{on, to, s.states[from].edges})
	s.states[from].edges = int32(len(s.edges) - 1)
}

func (s *Substrings) addState(length, shorter, firstName int32) int32 {
	s.states = append(s.states, state{length, shorter, firstName, none})
	return int32(len(s.states) - 1)
}

// extend adds one symbol to the text whose whole is the state last.
func (s *Substrings) extend(last int32, on int16, name int32) int32 {
	added := s.addState(s.states[last].length+1, 0, name)
	from := last
	for ; from != none && s.edge(from, on) == nil; from = s.states[from].shorter {
		s.addEdge(from, on, added)
	}
	if from == none {
		return added
	}
	old := s.edge(from, on).to
	if s.states[old].length == s.states[from].length+1 {
		s.states[added].shorter = old
		return added
	}
	// Only the shorter substrings of old end here too, so they move to a copy.
	clone := s.addState(s.states[from].length+1, s.states[old].shorter, s.states[old].firstName)
	for i := s.states[old].edges; i != none; i = s.edges[i].next {
		s.addEdge(clone, s.edges[i].on, s.edges[i].to)
	}
	for ; from != none && s.edge(from, on).to == old; from = s.states[from].shorter {
		s.edge(from, on).to = clone
	}
	s.states[old].shorter, s.states[added].shorter = clone, clone
	return added
}
