package eval

import "github.com/sluice/sluice/internal/rawjson"

// Source is the host's view of one request.
type Source interface {
	// Load returns the value of a field that the host declared.
	Load(field Field) Value
	// Raised lists every flag that is true. It may list others, but none twice.
	Raised() []Field
}

// Env holds the inputs of one request as they are read. It is reused from one
// request to the next, by one goroutine at a time. The zero Env needs Bind.
type Env struct {
	layout *Layout
	source Source
	slots  []slot
	// loaded lists the slots in use, so that forgetting them costs what reading did.
	loaded []int

	arena       rawjson.Arena
	details     []*detail
	usedDetails int
	stack       []Value
	inspections []inspection
	fault       string
}

type slot struct {
	value  Value
	loaded bool
}

// Bind forgets what was read, and readies the Env for the layout's statements.
func (e *Env) Bind(layout *Layout, source Source) {
	e.Reset()
	e.layout, e.source = layout, source
	if len(e.slots) < layout.slots {
		e.slots = make([]slot, layout.slots)
	}
}

// Reset forgets what was read, and every reference to the request.
func (e *Env) Reset() {
	for _, i := range e.loaded {
		e.slots[i] = slot{}
	}
	const keptElements = 64
	for _, d := range e.details[:e.usedDetails] {
		list := d.elements.list
		if *d = (detail{}); cap(list) <= keptElements {
			clear(list)
			d.elements.list = list[:0]
		}
	}
	clear(e.stack[:cap(e.stack)])
	clear(e.inspections)
	e.inspections = e.inspections[:0]
	e.arena.Reset()
	e.layout, e.source, e.loaded, e.usedDetails = nil, nil, e.loaded[:0], 0
}

// Read returns an input's value, which is valid until Reset.
func (e *Env) Read(in *Input) *Value {
	if in.constant != nil {
		return in.constant
	}
	s := &e.slots[in.slot]
	if !s.loaded {
		if in.parent != nil {
			s.value = e.attribute(*e.Read(in.parent), in.name)
		} else if s.value = e.source.Load(in.field); in.essential {
			s.value = s.value.asEssential()
		}
		s.loaded, e.loaded = true, append(e.loaded, in.slot)
	}
	return &s.value
}

// Raised lists every flag that is true, and perhaps others.
func (e *Env) Raised() []Field { return e.source.Raised() }

// Fault describes the error of the last statement that had one.
func (e *Env) Fault() string { return e.fault }

// newDetail lends an empty detail until Reset.
func (e *Env) newDetail() *detail {
	if e.usedDetails == len(e.details) {
		e.details = append(e.details, new(detail))
	}
	e.usedDetails++
	return e.details[e.usedDetails-1]
}
