package yamldoc

import (
	"fmt"
	"strings"
)

const (
	maxTypos       = 2
	maxWordBytes   = 128 // longer words are not compared, since comparison is quadratic
	maxListedWords = 16
)

// Suggest returns a hint for a word that is not among the known ones: the
// word that was probably meant, or else the choices.
func Suggest(word string, known []string) string {
	if meant, ok := Closest(word, known); ok {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return choices(known)
}

func choices(known []string) string {
	switch {
	case len(known) == 0:
		return "none is defined"
	case len(known) > maxListedWords:
		return fmt.Sprintf("use one of %s and %d more", strings.Join(known[:maxListedWords], ", "), len(known)-maxListedWords)
	}
	return "use one of " + strings.Join(known, ", ")
}

// Closest returns the known word that word is most likely a misspelling of.
func Closest(word string, known []string) (meant string, ok bool) {
	if len(word) > maxWordBytes {
		return "", false
	}
	word = strings.ToLower(word)
	fewest := min(maxTypos, len(word)/3) + 1
	for _, candidate := range known {
		if max(len(candidate)-len(word), len(word)-len(candidate)) >= fewest {
			continue
		}
		if n := typos(word, strings.ToLower(candidate)); n < fewest {
			meant, ok, fewest = candidate, true, n
		}
	}
	return meant, ok
}

// typos counts the insertions, deletions, substitutions and swaps of
// neighbours that turn a into b.
func typos(a, b string) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range len(a) {
		row[0] = i + 1
		for j := range len(b) {
			substitute := last[j]
			if a[i] != b[j] {
				substitute++
			}
			row[j+1] = min(substitute, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}
