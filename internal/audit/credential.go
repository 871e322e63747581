package audit

import "strings"

// The lengths from which a run of characters counts as a secret.
const (
	schemeToken = 12
	apiKey      = 16
	vendorToken = 20
	awsKey      = 16
	jwtPart     = 16

	shortestCredential = len("basic ") + schemeToken
)

var vendorPrefixes = []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "xoxb-", "xoxp-", "xoxa-", "xoxr-"}

// isCredential is holdsCredential behind the tests that spare most values from it.
func isCredential[T string | []byte](value T) bool {
	return len(value) >= shortestCredential && classify(value).suspect() && holdsCredential(string(value))
}

// holdsCredential is APF's credential scan with three changes: it tests every
// occurrence of a prefix, finds a JWT within longer text, and wants "sk-" to
// start a word, which spares the likes of "helpdesk-api" and "task-management".
func holdsCredential(value string) bool {
	if isAuthorizationHeader(strings.TrimSpace(value)) || holdsJWT(value) {
		return true
	}
	for i := range len(value) {
		if startsKey(value[:i], value[i:]) {
			return true
		}
	}
	if !strings.Contains(value, "-----") {
		return false
	}
	lower := strings.Map(lowerASCII, value)
	return strings.Contains(lower, "-----begin ") && strings.Contains(lower, " private key-----")
}

func isAuthorizationHeader(value string) bool {
	scheme, token, _ := strings.Cut(value, " ")
	if len(token) < schemeToken || !startsWithRun(token, tokenChar, len(token)) {
		return false
	}
	scheme = strings.Map(lowerASCII, scheme)
	return scheme == "bearer" || scheme == "basic"
}

// holdsJWT looks for three long runs of base64url with a dot between each two.
func holdsJWT(value string) bool {
	parts, length := 0, 0
	for i := range len(value) {
		switch {
		case is(value[i], base64Char):
			if length++; length == jwtPart && parts == 2 {
				return true
			}
		case value[i] == '.' && length >= jwtPart:
			parts, length = parts+1, 0
		default:
			parts, length = 0, 0
		}
	}
	return false
}

// startsKey reports whether text, which follows before, starts with a vendor's key.
func startsKey(before, text string) bool {
	switch text[0] {
	case 's':
		return hasSecretAfter(text, "sk-", tokenChar, apiKey) && endsAtWordBreak(before)
	case 'A':
		return hasSecretAfter(text, "AKIA", awsKeyChar, awsKey) || hasSecretAfter(text, "ASIA", awsKeyChar, awsKey)
	case 'g', 'x':
		for _, prefix := range vendorPrefixes {
			if hasSecretAfter(text, prefix, tokenChar, vendorToken) {
				return true
			}
		}
	}
	return false
}

// endsAtWordBreak counts an escape as a break, although %20, \n and \u0020 end
// in a letter or digit.
func endsAtWordBreak(text string) bool {
	fromEnd := func(n int, prefix string) bool {
		return len(text) >= n && strings.HasPrefix(text[len(text)-n:], prefix)
	}
	return text == "" || !is(text[len(text)-1], alphanumeric) ||
		fromEnd(len("%20"), "%") || fromEnd(len(`\n`), `\`) || fromEnd(len(`\u0020`), `\u`)
}

func hasSecretAfter(text, prefix string, class traits, length int) bool {
	rest, ok := strings.CutPrefix(text, prefix)
	return ok && startsWithRun(rest, class, length)
}

func startsWithRun(text string, class traits, length int) bool {
	return len(text) >= length && classify(text[:length]).all(class)
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}
