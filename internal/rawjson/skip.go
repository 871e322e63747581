package rawjson

import "strings"

// Each skip function returns the offset past what it skipped, or one of these.
const (
	malformed = -1
	tooDeep   = -2
)

func skipSpace(text string, i int) int {
	for i < len(text) && text[i] <= ' ' && (text[i] == ' ' || text[i] == '\n' || text[i] == '\t' || text[i] == '\r') {
		i++
	}
	return i
}

// skipValue passes the value at i, which may nest maxDepth levels.
func skipValue(text string, i, maxDepth int) int {
	if i >= len(text) {
		return malformed
	}
	switch text[i] {
	case '"':
		return skipString(text, i)
	case '{':
		return skipContainer(text, i, maxDepth, '}')
	case '[':
		return skipContainer(text, i, maxDepth, ']')
	case 't':
		return skipWord(text, i, "true")
	case 'f':
		return skipWord(text, i, "false")
	case 'n':
		return skipWord(text, i, "null")
	}
	return skipNumber(text, i)
}

func skipContainer(text string, i, maxDepth int, closer byte) int {
	if maxDepth == 0 {
		return tooDeep
	}
	if i = skipSpace(text, i+1); i < len(text) && text[i] == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if _, i = skipKey(text, i); i < 0 {
				return i
			}
		}
		if i = skipValue(text, i, maxDepth-1); i < 0 {
			return i
		}
		switch i = skipSpace(text, i); {
		case i >= len(text):
			return malformed
		case text[i] == closer:
			return i + 1
		case text[i] != ',':
			return malformed
		}
		i = skipSpace(text, i+1)
	}
}

// skipKey passes a key and its colon. It returns where the key ends and where
// its value starts.
func skipKey(text string, i int) (end, value int) {
	if i >= len(text) || text[i] != '"' {
		return 0, malformed
	}
	if end = skipString(text, i); end < 0 {
		return 0, malformed
	}
	if i = skipSpace(text, end); i >= len(text) || text[i] != ':' {
		return 0, malformed
	}
	return end, skipSpace(text, i+1)
}

func skipWord(text string, i int, word string) int {
	if !strings.HasPrefix(text[i:], word) {
		return malformed
	}
	return i + len(word)
}

func skipNumber(text string, i int) int {
	if text[i] == '-' {
		i++
	}
	if i < len(text) && text[i] == '0' {
		i++
	} else if i = skipDigits(text, i); i < 0 {
		return i
	}
	if i < len(text) && text[i] == '.' {
		if i = skipDigits(text, i+1); i < 0 {
			return i
		}
	}
	if i < len(text) && text[i]|0x20 == 'e' {
		if i++; i < len(text) && (text[i] == '+' || text[i] == '-') {
			i++
		}
		return skipDigits(text, i)
	}
	return i
}

// skipDigits passes one digit or more.
func skipDigits(text string, start int) int {
	i := start
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return malformed
	}
	return i
}
