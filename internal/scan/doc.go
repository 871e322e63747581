// Package scan looks for many patterns in one text, in time linear in the
// text and with bounded memory.
//
// Patterns mean what they mean in Rust's regex crate (see package syntax).
// Invalid UTF-8 in a text reads as U+FFFD, one for each maximal invalid
// sequence. The text is never copied.
//
// A scan has two stages:
//
//   - The filter passes over the bytes once, for all patterns and both
//     readings of the text together. It looks for each pattern's fragment, a
//     part that every match must contain, however its characters are spelt
//     (fragment.go, filter.go, spelling.go). Several stretches of the text
//     are run side by side, so that the processor overlaps their loads
//     (sweep.go). The filter may raise a false candidate but misses no match.
//     It stops raising those of a pattern that is no longer wanted (mute.go).
//   - The pattern's exact matcher then reads the characters around each
//     candidate, and remembers how far it got so that it never starts over
//     (search.go, reach.go, matcher.go, reader.go).
//
// Both are deterministic automata, built as texts call for their states in
// tables that goroutines share and read without a lock (dfa.go). A text that
// keeps calling for new states is passed to a coarser filter (credit.go), and
// matchers stop storing states for it.
//
// Literals that must equal the whole text are looked up instead (wholetext.go).
package scan
