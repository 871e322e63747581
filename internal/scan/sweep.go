package scan

import "math/bits"

const (
	minBlock = laneCount * 8
	maxBlock = laneCount * maxStride
	// maxStride keeps lanes a cache line over a power of two apart, like filterWidth.
	maxStride = 2048 + 64
)

// A hit is an accepting state that a lane met, and the offset in the lane of the byte that led to it.
type hit struct {
	step  int32
	state state
}

// A sweep is one pass of a filter over a text. It hands candidates to a search in the order of the text.
type sweep struct {
	filter  *filter
	search  *search
	table   *table
	state   state
	credit  *credit // nil if the sweep must not give up
	lessons int
	muted   int // patterns
	gaveUp  bool
	hits    *[laneCount][]hit
}

// run passes over the text, and reports whether it got to the end or the search did.
func (w *sweep) run() bool {
	text := w.search.text
	w.table = w.filter.table()
	for i := 0; i < len(text) && !w.search.finished() && !w.gaveUp; {
		w.muteUnwanted()
		end := min(i+maxBlock, len(text))
		if end-i >= minBlock {
			end -= (end - i) % laneCount
		}
		if end-i < minBlock || !w.runLanes(i, end) {
			w.runAlone(i, end)
		}
		i = end
	}
	if !w.gaveUp {
		w.step(endOfText, len(text))
	}
	return !w.gaveUp
}

// muteUnwanted brings the state's list up to date. Each list calls for states
// of its own, so only a sweep whose learning is rationed may have one.
func (w *sweep) muteUnwanted() {
	if unwanted := &w.search.unwanted; w.credit != nil && unwanted.count > w.muted {
		w.table, w.state = w.filter.mute(w.table, w.state, *unwanted)
		w.muted = unwanted.count
	}
}

// learn works out a transition at position i, and gives the sweep up if that was one too many.
func (w *sweep) learn(t *table, s state, symbol, i int) (*table, state) {
	w.lessons++
	w.gaveUp = w.gaveUp || w.credit != nil && !w.credit.spend(w.lessons, i)
	return w.filter.learn(t, s, symbol)
}

func (w *sweep) runAlone(start, end int) {
	for i := start; i < end && !w.gaveUp; i++ {
		w.step(int(w.search.text[i]), i)
	}
}

// step reads the symbol at position i.
func (w *sweep) step(symbol, i int) {
	next := w.table.next(w.state, symbol)
	if next&unknown != 0 {
		w.table, next = w.learn(w.table, w.state, symbol, i)
	}
	if w.state = next; next&accepts != 0 {
		w.search.candidates(w.table.config(next).patterns, i)
	}
}

// runLanes passes over a block in lanes. It does nothing, and returns false, if
// meanwhile the table is replaced or the sweep gives up.
//
// Only the first lane's starting state is known. The others guess the same
// one, which is as good as any: a filter soon forgets where it started.
func (w *sweep) runLanes(start, end int) bool {
	t, guess, block := w.table, w.state.row(), w.search.text[start:end]
	stride := len(block) / laneCount
	var states laneStates
	for lane := range states {
		states[lane], w.hits[lane] = guess, w.hits[lane][:0]
	}
	for step := 0; step < stride; {
		step = advanceLanes(t, block, step, &states)
		for flagged := states.flagged(); flagged != 0; flagged &= flagged - 1 {
			lane := bits.TrailingZeros8(flagged)
			s := states[lane]
			if s&unknown != 0 {
				var live *table
				if live, s = w.learn(t, s, int(block[lane*stride+step-1]), start); live != t || w.gaveUp {
					return false
				}
			}
			if s&accepts != 0 {
				w.hits[lane] = append(w.hits[lane], hit{int32(step - 1), s})
			}
			states[lane] = s.row()
		}
	}
	for lane, last := range states {
		w.joinLane(t, start+lane*stride, stride, guess, last, w.hits[lane])
	}
	return true
}

// joinLane carries the true state into a lane, beside a replay of the lane's
// guess. From where the two agree, the lane's hits and last state are the true ones.
func (w *sweep) joinLane(t *table, start, stride int, replay, last state, hits []hit) {
	step := 0
	for ; step < stride && (w.state.row() != replay.row() || w.table != t); step++ {
		symbol := int(w.search.text[start+step])
		w.step(symbol, start+step)
		replay = t.next(replay, symbol)
	}
	if step == stride {
		return
	}
	for _, h := range hits {
		if int(h.step) >= step {
			w.search.candidates(t.config(h.state).patterns, start+int(h.step))
		}
	}
	w.state = last
}
