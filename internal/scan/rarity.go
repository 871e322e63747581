package scan

import (
	"math"
	"unicode"

	"github.com/sluice/sluice/internal/scan/syntax"
)

// Rarity is counted in eighths of a bit: each bit halves the places that match.
const (
	rarityPerBit = 8
	everywhere   = 3 * rarityPerBit / 2
	common       = 3 * rarityPerBit
	rareEnough   = 16 * rarityPerBit
)

func classRarity(class syntax.Class) int {
	return 1 + int(-rarityPerBit*math.Log2(min(max(frequency(class), 0.001), 1)))
}

func lookRarity(look syntax.Look) int {
	if look == syntax.TextStart || look == syntax.TextEnd {
		return 16 * rarityPerBit
	}
	return rarityPerBit
}

// frequency guesses what share of ordinary text is in class. It sways speed only.
func frequency(class syntax.Class) float64 {
	share := 0.0
	for r := range class.ASCII {
		switch {
		case r == ' ':
			share += 0.1
		case unicode.IsLower(r):
			share += 0.018
		case unicode.IsDigit(r):
			share += 0.01
		case unicode.IsPrint(r):
			share += 0.0055
		}
	}
	return share
}

// classWidth returns 1 for a class with half an alphabet of ASCII letters or more, and otherwise 0.
func classWidth(class syntax.Class) int {
	letters := 0
	for r := range class.ASCII {
		if unicode.IsLetter(r) {
			letters++
		}
	}
	return min(letters/13, 1)
}
