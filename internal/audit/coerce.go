package audit

import (
	"encoding/json/jsontext"
	"strings"
	"unicode/utf8"
)

const (
	unspecified = "unspecified" // replaces a required value of which nothing is left
	masked      = "masked"      // replaces a value that looks like a credential

	// maxExamined bounds the work on one value. It is past every limit, so that
	// a credential which a limit would cut short is still recognised.
	maxExamined = 4096
	maxDotted   = 160
)

// profile is a kind of identifier: a letter or digit, then characters of a class.
type profile struct {
	class  traits
	length int
}

var (
	idProfile     = profile{idChar, 512}
	digestProfile = profile{idChar, 256}
	nameProfile   = profile{nameChar, 128}
)

// limit bounds free text.
type limit struct {
	bytes, chars int
	ellipsis     string
}

var (
	versionLimit = limit{bytes: 128 * utf8.UTFMax, chars: 128}
	labelLimit   = limit{bytes: 256 * utf8.UTFMax, chars: 256}
	messageLimit = limit{bytes: 1024, chars: 1024, ellipsis: "…"}
	detailLimit  = limit{bytes: 2048, chars: 2048, ellipsis: "…"}
)

func head(value string) string { return value[:min(len(value), maxExamined)] }

func (e *encoder) optionalID(lead, value string) {
	if value != "" {
		e.identifier(lead, value, idProfile)
	}
}

// detail writes an optional string of an extension.
func (e *encoder) detail(lead, value string) {
	if value != "" {
		e.text(lead, value, detailLimit)
	}
}

// identifier deletes the characters that p forbids and whatever precedes the
// first letter or digit, then truncates.
func (e *encoder) identifier(lead, value string, p profile) {
	value = head(value)
	found := classify(value)
	switch {
	case found.suspect() && holdsCredential(value):
		e.quoted(lead, masked)
	case found.all(p.class) && value != "" && len(value) <= p.length && is(value[0], alphanumeric):
		e.quoted(lead, value)
	default:
		buf := append(append(e.buf, lead...), '"')
		start := len(buf)
		for i := 0; i < len(value) && len(buf)-start < p.length; i++ {
			if c := value[i]; is(c, alphanumeric) || is(c, p.class) && len(buf) > start {
				buf = append(buf, c)
			}
		}
		e.endCoerced(buf, start)
	}
}

func (e *encoder) dotted(lead string, d Dotted) {
	buf := append(append(e.buf, lead...), '"')
	start := len(buf)
	buf = appendSegments(appendSegments(buf, d.Prefix), d.Name)
	buf = buf[:min(len(buf), start+maxDotted)]
	if buf[len(buf)-1] == '.' {
		buf = buf[:len(buf)-1]
	}
	e.endCoerced(buf, start)
}

// appendSegments appends each segment of name that starts with a letter once
// forbidden characters are gone, and a dot after it.
func appendSegments(buf []byte, name string) []byte {
	if name = head(name); isCredential(name) {
		name = masked
	}
	for i := 0; i < len(name); i++ {
		start := len(buf)
		for ; i < len(name) && name[i] != '.'; i++ {
			if is(name[i], segmentChar) {
				buf = append(buf, name[i])
			}
		}
		if len(buf) > start && 'a' <= buf[start] && buf[start] <= 'z' {
			buf = append(buf, '.')
		} else {
			buf = buf[:start]
		}
	}
	return buf
}

// endCoerced closes the string that starts at buf[start]. Deleting characters
// may have left nothing of it, or joined the pieces of a credential.
func (e *encoder) endCoerced(buf []byte, start int) {
	if len(buf) == start {
		buf = append(buf, unspecified...)
	} else if isCredential(buf[start:]) {
		buf = append(buf[:start], masked...)
	}
	e.buf = buf
	e.raw(`"`)
}

// text writes any string, as valid UTF-8 within l.
func (e *encoder) text(lead, value string, l limit) {
	value = head(value)
	found := classify(value)
	switch {
	case found.suspect() && holdsCredential(value):
		e.quoted(lead, masked)
	case found.all(plainChar) && len(value) <= l.chars:
		e.quoted(lead, value)
	default:
		if value = l.fit(value); isCredential(value) {
			value = masked
		}
		// The only error is invalid UTF-8, which fit has replaced.
		e.buf, _ = jsontext.AppendQuote(append(e.buf, lead...), value)
	}
}

// fit replaces invalid UTF-8, then cuts between characters.
func (l limit) fit(value string) string {
	value = strings.ToValidUTF8(value, string(utf8.RuneError))
	if len(value) <= l.bytes && utf8.RuneCountInString(value) <= l.chars {
		return value
	}
	end, chars := 0, 0
	for i := range value {
		if i > l.bytes-len(l.ellipsis) || chars > l.chars {
			break
		}
		end = i
		chars++
	}
	return value[:end] + l.ellipsis
}
