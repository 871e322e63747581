package rawjson

import (
	"errors"
	"strconv"
	"strings"
)

// Pointer is an RFC 6901 JSON pointer, split into its unescaped tokens.
type Pointer []string

var tokenUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

// ParsePointer reads a pointer such as /params/arguments/path.
func ParsePointer(text string) (Pointer, error) {
	if text == "" {
		return Pointer{}, nil
	}
	if text[0] != '/' {
		return nil, errors.New("a JSON pointer starts with /")
	}
	if strings.Count(text, "~") != strings.Count(text, "~0")+strings.Count(text, "~1") {
		return nil, errors.New("in a JSON pointer, ~ is followed by 0 (for ~) or 1 (for /)")
	}
	return SplitPointer(text), nil
}

// SplitPointer reads a pointer that starts with a slash, and takes a stray ~ as written.
func SplitPointer(text string) Pointer {
	tokens := strings.Split(text[1:], "/")
	for i, token := range tokens {
		tokens[i] = tokenUnescaper.Replace(token)
	}
	return tokens
}

// ArrayIndex returns the index that a pointer's token names, or -1.
func ArrayIndex(token string) int {
	if token == "" || skipDigits(token, 0) != len(token) || token[0] == '0' && len(token) > 1 {
		return -1
	}
	index, err := strconv.Atoi(token)
	if err != nil {
		return -1
	}
	return index
}
