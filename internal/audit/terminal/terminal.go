// Package terminal makes the text of agents safe to show to a person.
package terminal

import (
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Append appends text with nothing in it that a terminal would act on or hide.
// Control characters below the space become spaces, and the rest JSON escapes, so
// that a line of JSON keeps its value.
func Append(line, text []byte) []byte {
	for len(text) > 0 {
		plain := 0
		for plain < len(text) && ' ' <= text[plain] && text[plain] <= '~' {
			plain++
		}
		line = append(line, text[:plain]...)
		r, size := utf8.DecodeRune(text[plain:])
		switch text = text[plain+size:]; {
		case size == 0:
		case r < ' ':
			line = append(line, ' ')
		case unicode.IsGraphic(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			line = utf8.AppendRune(line, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				line = fmt.Appendf(line, `\u%04x`, unit)
			}
		}
	}
	return line
}
