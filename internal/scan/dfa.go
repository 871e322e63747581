package scan

import (
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
)

// A state is the index of its row's first cell in a table, with flags on top.
type state uint32

const (
	unknown  state = 1 << (31 - iota) // the transition is not worked out yet; the row is the one being left
	accepts                           // a match ended just before the symbol that led here
	fromIdle                          // and it began where the matcher was last idle
	idle                              // no match is under way

	flagBits = unknown | accepts | fromIdle | idle

	// origin is the first state of every table. Its config is the zero one.
	origin state = 0
)

func (s state) row() state { return s &^ flagBits }

// A thread is a place in a program. Each automaton has its own use for the low half.
type thread uint64

func threadAt(pc int32) thread { return thread(pc) << 32 }

func (t thread) pc() int32 { return int32(t >> 32) }

// A config is what a state stands for, in any table.
type config struct {
	flags    state
	context  uint32 // what the automaton remembers of the text behind it
	threads  []thread
	patterns []int32 // those that the filter accepts here
	muted    muteList
}

func (c *config) clone() *config {
	return &config{c.flags, c.context, slices.Clone(c.threads), slices.Clone(c.patterns), c.muted}
}

func (c *config) appendKey(key []byte) []byte {
	key = binary.LittleEndian.AppendUint32(key, uint32(c.flags)|c.context)
	key = appendPatterns(appendPatterns(key, c.patterns), c.muted.all())
	for _, t := range c.threads {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(t.pc())), uint64(uint32(t)))
	}
	return key
}

func appendPatterns(key []byte, patterns []int32) []byte {
	key = binary.AppendUvarint(key, uint64(len(patterns)))
	for _, p := range patterns {
		key = binary.AppendUvarint(key, uint64(p))
	}
	return key
}

// A workspace is one goroutine's room for working out a transition.
type workspace struct {
	closure closure
	next    config
	key     []byte
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// takeWorkspace returns one from the pool, with next empty.
func takeWorkspace() *workspace {
	w := workspaces.Get().(*workspace)
	w.next = config{threads: w.next.threads[:0], patterns: w.next.patterns[:0]}
	return w
}

// A table holds the transitions found so far. Readers take no lock: a cell
// changes once, atomically, after the row that it leads to is complete. A full
// table is replaced, and readers move over when they next need a new transition.
type table struct {
	width    state
	cells    []uint32 // not atomic.Uint32, so that a row can be filled cheaply before it is reachable
	configs  []*config
	states   map[string]state // by config key; guarded by the budget's lock
	detached bool             // see dfa.detach
}

func (t *table) next(s state, symbol int) state {
	return state(atomic.LoadUint32(&t.cells[int(s.row())+symbol]))
}

func (t *table) config(s state) *config { return t.configs[s.row()/t.width] }

// add gives c the next free row.
func (t *table) add(c *config, key []byte) state {
	row := state(len(t.states)) * t.width
	t.configs[len(t.states)] = c.clone()
	t.states[string(key)] = row | c.flags
	for i := range t.width {
		t.cells[row+i] = uint32(row | unknown)
	}
	return row | c.flags
}

// A budget bounds the memory of some automata. When it runs out they all start afresh.
type budget struct {
	mu     sync.Mutex
	limit  int
	used   int
	owners []*dfa
}

func (b *budget) clear() {
	for _, d := range b.owners {
		d.current.Store(nil)
	}
	b.used, b.owners = 0, b.owners[:0]
}

// A dfa is a deterministic automaton whose states are built on demand.
type dfa struct {
	// successor fills in w.next, which is empty, with what follows from on reading symbol.
	successor func(w *workspace, from *config, symbol int)
	width     int
	budget    *budget
	current   atomic.Pointer[table]
}

const (
	firstRows      = 8
	cellBytes      = 4
	configOverhead = 168 // bytes, for a config's header and its entry in the map
)

// table returns the table to start a run in.
func (d *dfa) table() *table {
	if t := d.current.Load(); t != nil {
		return t
	}
	d.budget.mu.Lock()
	defer d.budget.mu.Unlock()
	return d.liveTable()
}

// start returns the state that symbol leads to from the origin, and the table that it is in.
func (d *dfa) start(symbol int) (*table, state) {
	t := d.table()
	if next := t.next(origin, symbol); next&unknown == 0 {
		return t, next
	}
	return d.learn(t, origin, symbol)
}

// learn works out a transition that t lacks. It returns the next state and the table that it is in.
func (d *dfa) learn(t *table, s state, symbol int) (*table, state) {
	w := takeWorkspace()
	defer workspaces.Put(w)
	d.successor(w, t.config(s), symbol)
	if t.detached {
		*t.configs[0], w.next = w.next, *t.configs[0]
		return t, origin | t.configs[0].flags
	}
	w.key = w.next.appendKey(w.key[:0])

	d.budget.mu.Lock()
	defer d.budget.mu.Unlock()
	live, next := d.intern(&w.next, w.key)
	if live == t {
		atomic.StoreUint32(&t.cells[int(s.row())+symbol], uint32(next))
	}
	return live, next
}

// detach returns a private table in which s is the only state, to be overwritten
// at each step. That is much cheaper than storing states that will not recur.
func (d *dfa) detach(t *table, s state) (*table, state) {
	private := d.newTable(1, map[string]state{})
	private.detached = true
	return private, private.add(t.config(s), nil)
}

// intern finds or makes the state for c. The caller holds the budget's lock.
func (d *dfa) intern(c *config, key []byte) (*table, state) {
	t := d.liveTable()
	if s, ok := t.states[string(key)]; ok {
		return t, s
	}
	cost, growth := configOverhead+len(key)+8*len(c.threads)+4*len(c.patterns), 0
	if len(t.states) == len(t.configs) {
		growth = cellBytes * len(t.cells)
	}
	if d.budget.used+cost+growth > d.budget.limit {
		d.budget.clear()
		t = d.liveTable()
	} else if growth > 0 {
		t = d.grow(t, 2*len(t.configs))
	}
	d.budget.used += cost
	return t, t.add(c, key)
}

// liveTable returns the current table, making one if need be. The caller holds the budget's lock.
func (d *dfa) liveTable() *table {
	if t := d.current.Load(); t != nil {
		return t
	}
	d.budget.owners = append(d.budget.owners, d)
	seed := d.newTable(1, map[string]state{})
	seed.add(&config{}, nil)
	return d.grow(seed, firstRows)
}

// grow makes a longer copy of old the current table.
func (d *dfa) grow(old *table, rows int) *table {
	t := d.newTable(rows, old.states)
	copy(t.cells, old.cells)
	copy(t.configs, old.configs)
	d.budget.used += cellBytes * (len(t.cells) - len(old.cells))
	d.current.Store(t)
	return t
}

func (d *dfa) newTable(rows int, states map[string]state) *table {
	return &table{width: state(d.width), cells: make([]uint32, rows*d.width), configs: make([]*config, rows), states: states}
}
