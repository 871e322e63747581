// Package urlpart puts the parts of a URL in the canonical form that policy judges.
package urlpart

import (
	"encoding/hex"
	"net/netip"
	"strings"
)

// Host puts a host in lower case, without a final dot.
func Host(host string) string { return strings.ToLower(strings.TrimRight(host, ".")) }

// IsLoopback reports whether a host, without port or brackets, is this machine's own.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host) // a name gives the zero address
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// plainInPath marks the bytes that a canonical path's segments hold unescaped.
var plainInPath = func() (plain [256]bool) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~!$&'()*+,=:@") {
		plain[c] = true
	}
	return plain
}()

// Path gives a path the form that OpenShell does: dot segments resolved,
// slashes collapsed, ;parameters dropped, and escapes only where they are needed,
// in upper case. OpenShell refuses a stray % or a .. above the root; here the
// first is escaped and the second stays at the root, as servers have it.
func Path(path string) string {
	if isCanonical(path) {
		return path
	}
	var kept []string
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, segment := range segments {
		segment, _, _ = strings.Cut(Unescape(segment), ";")
		if segment == ".." {
			kept = kept[:max(0, len(kept)-1)]
		}
		if segment == "." || segment == ".." {
			segment = ""
		}
		if segment != "" || i == len(segments)-1 {
			kept = append(kept, escape(segment))
		}
	}
	return "/" + strings.Join(kept, "/")
}

// isCanonical is true of most paths, though not of every canonical one.
func isCanonical(path string) bool {
	if path == "" || path[0] != '/' {
		return false
	}
	for i := 1; i < len(path); i++ {
		c := path[i]
		if !plainInPath[c] && c != '/' || path[i-1] == '/' && (c == '/' || c == '.') {
			return false
		}
	}
	return true
}

// Unescape keeps a malformed escape and decodes the rest, as servers do.
// net/url would give up on the whole text, and one stray % would hide the rest.
func Unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := [1]byte{text[i]}
		if c[0] == '%' && i+2 < len(text) {
			if n, _ := hex.Decode(c[:], []byte(text[i+1:i+3])); n == 1 {
				i += 2
			}
		}
		decoded = append(decoded, c[0])
	}
	return string(decoded)
}

func escape(segment string) string {
	const digits = "0123456789ABCDEF"
	var encoded strings.Builder
	for _, c := range []byte(segment) {
		if plainInPath[c] {
			encoded.WriteByte(c)
		} else {
			encoded.Write([]byte{'%', digits[c>>4], digits[c&15]})
		}
	}
	return encoded.String()
}
