package body

import (
	"slices"
	"strings"
)

// maxCodings bounds how many times one body is decompressed.
const maxCodings = 2

// Format is what a request's headers say of its body. The zero value says nothing.
type Format struct {
	codings  [maxCodings]coding
	nCodings int
	// framed is set by aws-chunked, which is read as it is.
	framed        bool
	unknownCoding bool
	json          bool
	charsets      charset
}

// charset is a set of the charsets, other than UTF-8 and its near subsets, that
// a JSON content type names.
type charset uint8

const (
	utf16AnyOrder charset = 1 << iota
	utf16LittleEndian
	utf16BigEndian
	otherCharset
)

// Compressed reports whether reading the body means decompressing it.
func (f *Format) Compressed() bool { return f.nCodings > 0 }

// Framed reports whether the body is in aws-chunked frames, which an edit would break.
func (f *Format) Framed() bool { return f.framed }

// Coded reports whether a plain replacement would contradict Content-Encoding.
func (f *Format) Coded() bool { return f.Compressed() || f.framed || f.unknownCoding }

// AddHeader takes note of one request header.
func (f *Format) AddHeader(name, value string) {
	switch {
	case isOneOf(name, "content-encoding"):
		for name := range strings.SplitSeq(value, ",") {
			f.addCoding(strings.TrimSpace(name))
		}
	case isOneOf(name, "content-type"):
		f.addContentType(value)
	}
}

func (f *Format) addCoding(name string) {
	known := slices.IndexFunc(codingNames[:], func(names []string) bool { return isOneOf(name, names...) })
	switch {
	case isOneOf(name, "", "identity"):
	case isOneOf(name, "aws-chunked"):
		f.framed = true
	case known < 0 || f.nCodings == maxCodings:
		f.unknownCoding = true
	default:
		f.codings[f.nCodings] = coding(known)
		f.nCodings++
	}
}

// addContentType counts every charset parameter, however many there are and
// wherever they stand, since receivers differ on which one they honour.
func (f *Format) addContentType(value string) {
	mediaType, parameters, _ := strings.Cut(value, ";")
	if !strings.Contains(strings.ToLower(mediaType), "json") {
		return
	}
	f.json = true
	for parameter := range strings.SplitSeq(parameters, ";") {
		name, value, _ := strings.Cut(parameter, "=")
		if name, _, _ = strings.Cut(name, "*"); isOneOf(strings.TrimSpace(name), "charset") {
			f.charsets |= namedCharset(strings.Trim(value, "\" \t"))
		}
	}
}

func namedCharset(name string) charset {
	switch {
	case isOneOf(name, "utf-8", "utf8", "", "us-ascii", "ascii", "iso-8859-1", "iso8859-1", "iso_8859-1", "latin1", "latin-1"):
		return 0
	case isOneOf(name, "utf-16", "utf16"):
		return utf16AnyOrder
	case isOneOf(name, "utf-16le", "utf16le"):
		return utf16LittleEndian
	case isOneOf(name, "utf-16be", "utf16be"):
		return utf16BigEndian
	}
	return otherCharset
}

func isOneOf(text string, names ...string) bool {
	for _, name := range names {
		if len(text) == len(name) && strings.EqualFold(text, name) {
			return true
		}
	}
	return false
}
