package rawjson

// Selection resolves many pointers in one pass. The zero value holds none.
type Selection struct {
	root step
	size int
}

// step is a pointer that a Selection resolves, or a prefix of one.
type step struct {
	id       int
	token    string
	index    int
	children []*step
	// byFolded holds the same children by their folded tokens, for when there are many.
	byFolded map[string][]*step
}

// Selected is what a pointer led to. Match is the worst met on the way, and
// Value is meaningful only for Exact.
type Selected struct {
	Value Value
	Match Match
}

// Add includes a pointer, and returns its place among the results of Resolve.
func (s *Selection) Add(pointer Pointer) int {
	s.size = max(s.size, 1)
	at := &s.root
tokens:
	for _, token := range pointer {
		for _, child := range at.children {
			if child.token == token {
				at = child
				continue tokens
			}
		}
		child := &step{id: s.size, token: token, index: ArrayIndex(token)}
		s.size++
		if at.byFolded == nil {
			at.byFolded = map[string][]*step{}
		}
		at.children, at.byFolded[Fold(token)] = append(at.children, child), append(at.byFolded[Fold(token)], child)
		at = child
	}
	return at.id
}

// Empty reports whether no pointer was added.
func (s *Selection) Empty() bool { return s.size == 0 }

// Resolve passes the cursor's next value and returns what each pointer led to,
// reusing results' memory.
func (s *Selection) Resolve(c *Cursor, results []Selected) []Selected {
	results = append(results[:0], make([]Selected, s.size)...)
	results[0].Match = Exact
	s.root.walk(c, results)
	s.root.spreadDoubt(results)
	return results
}

// Doubt passes the rest of the cursor's values, and puts in doubt each result whose
// pointer might lead somewhere in one of them too.
func (s *Selection) Doubt(c *Cursor, results []Selected) {
	if c.AtEnd() {
		return
	}
	later := make([]Selected, s.size)
	later[0].Match = Exact
	for !c.AtEnd() {
		s.root.walk(c, later)
	}
	for i := range later {
		later[i].Match &^= Repeated // it may just have been in several values
	}
	s.root.spreadDoubt(later)
	for i, selected := range later {
		if selected.Match != Missing {
			results[i].Match = max(results[i].Match, OtherCase)
		}
	}
}

func (s *step) walk(c *Cursor, results []Selected) {
	kind := c.Peek()
	start := c.Offset()
	switch {
	case len(s.children) == 0 || kind != Object && kind != Array:
		c.Skip()
	case kind == Object:
		for key := range c.Members() {
			enter(c, results, s.near(key), func(child *step) Match { return key.Matches(child.token) })
		}
	default:
		for i := range c.Elements() {
			enter(c, results, s.children, func(child *step) Match { return MatchIndex(i, child.index) })
		}
	}
	results[s.id].Value = c.Since(start)
}

// near returns the children that a key may name.
func (s *step) near(key Value) []*step {
	const few = 16
	if len(s.children) <= few {
		return s.children
	}
	return s.byFolded[Fold(key.Text(new(Arena)))]
}

// enter passes one member or element, going into it if a child names it.
func enter(c *Cursor, results []Selected, children []*step, matches func(*step) Match) {
	var named *step
	for _, child := range children {
		match := matches(child)
		if match == Exact {
			named = child
		}
		results[child.id].Match = results[child.id].Match.And(match)
	}
	if named == nil {
		c.Skip()
		return
	}
	named.walk(c, results)
}

func (s *step) spreadDoubt(results []Selected) {
	for _, child := range s.children {
		if doubt := results[s.id].Match; doubt > Exact {
			results[child.id].Match = max(results[child.id].Match, doubt)
		}
		child.spreadDoubt(results)
	}
}
