package audittest

import (
	"regexp"
	"strings"
)

const token = `[A-Za-z0-9._~+/=-]`

var (
	keyPattern = regexp.MustCompile(strings.Join([]string{
		`(^|[^A-Za-z0-9]|%[[:ascii:]]{2}|\\[[:ascii:]]|\\u[[:ascii:]]{4})sk-` + token + `{16}`,
		`(gh[pousr]_|xox[bpar]-)` + token + `{20}`,
		`(AKIA|ASIA)[A-Z0-9]{16}`,
		`[\w=-]{16}\.[\w=-]{16,}\.[\w=-]{16}`,
	}, "|"))
	headerPattern = regexp.MustCompile(`^([Bb][Ee][Aa][Rr][Ee][Rr]|[Bb][Aa][Ss][Ii][Cc]) ` + token + `{12,}$`)
	pemBegin      = regexp.MustCompile(`(?i)-----begin `)
	pemPrivate    = regexp.MustCompile(`(?i: private )[Kk](?i:ey)-----`)
)

// LooksLikeCredential is APF's credential scan as sluice applies it: to every
// occurrence of a prefix, to a JWT anywhere in the text, and to "sk-" only at
// the start of a word or after an escape.
func LooksLikeCredential(text string) bool {
	return keyPattern.MatchString(text) ||
		headerPattern.MatchString(strings.TrimSpace(text)) ||
		pemBegin.MatchString(text) && pemPrivate.MatchString(text)
}
