package scan

import "slices"

const (
	// muteAfter is how many unwanted candidates a pattern may raise in one text.
	muteAfter = 32
	maxMuted  = 8
)

// A muteList names patterns that a filter no longer accepts: they keep raising
// candidates, each of which stops the lanes, and no more is wanted of them.
// The list is part of the filter's state, so texts with the same list share transitions.
type muteList struct {
	count    int
	patterns [maxMuted]int32 // in order
}

func (l *muteList) all() []int32 { return l.patterns[:l.count] }

func (l *muteList) has(pattern int32) bool { return slices.Contains(l.all(), pattern) }

// add does nothing to a full list.
func (l *muteList) add(pattern int32) {
	if l.count < maxMuted {
		l.patterns[l.count] = pattern
		l.count++
		slices.Sort(l.all())
	}
}

// mute returns the state that goes on from s with the given list, and the table that it is in.
func (f *filter) mute(t *table, s state, muted muteList) (*table, state) {
	w := takeWorkspace()
	defer workspaces.Put(w)
	from := t.config(s)
	w.next.context, w.next.muted = from.context, muted
	w.next.threads = append(w.next.threads, from.threads...)
	w.key = w.next.appendKey(w.key[:0])

	f.budget.mu.Lock()
	defer f.budget.mu.Unlock()
	return f.intern(&w.next, w.key)
}
