package pipeline

import (
	"encoding/hex"
	"strings"

	"github.com/sluice/sluice/internal/body"
)

func canonicalHost(host string) string { return strings.ToLower(strings.TrimRight(host, ".")) }

func canonicalMethod(method string) string { return strings.ToUpper(method) }

// plainInPath marks the bytes that a canonical path's segments hold unescaped.
var plainInPath = func() (plain [256]bool) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~!$&'()*+,=:@") {
		plain[c] = true
	}
	return plain
}()

// canonicalPath gives a path the form that OpenShell does: dot segments resolved,
// slashes collapsed, ;parameters dropped, and escapes only where they are needed,
// in upper case. OpenShell refuses a stray % or a .. above the root; here the
// first is escaped and the second stays at the root, as servers have it.
func canonicalPath(path string) string {
	if isCanonicalPath(path) {
		return path
	}
	var kept []string
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, segment := range segments {
		segment, _, _ = strings.Cut(percentDecode(segment), ";")
		if segment == ".." {
			kept = kept[:max(0, len(kept)-1)]
		}
		if segment == "." || segment == ".." {
			segment = ""
		}
		if segment != "" || i == len(segments)-1 {
			kept = append(kept, percentEncode(segment))
		}
	}
	return "/" + strings.Join(kept, "/")
}

// isCanonicalPath is true of most paths, though not of every canonical one.
func isCanonicalPath(path string) bool {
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

// percentDecode keeps a malformed escape and decodes the rest, as servers do.
// net/url would give up on the whole text, and one stray % would hide the rest.
func percentDecode(text string) string {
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

func percentEncode(segment string) string {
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

// readings tracks the ways in which receivers may read a path and a query. A
// request must be allowed in each, as far as policy reads those parts.
type readings struct {
	// paths and queries list every reading, once policy has asked. The first is as sent.
	paths, queries alternatives
}

type alternatives struct {
	texts   [3]string
	count   int
	current int
}

func (a *alternatives) add(text string) {
	if a.count == 0 || text != a.texts[a.count-1] {
		a.texts[a.count] = text
		a.count++
	}
}

func (a *alternatives) all() []string { return a.texts[:a.count] }

// advance moves to the next reading, or reports false and returns to the first.
func (a *alternatives) advance() bool {
	a.current = (a.current + 1) % max(1, a.count)
	return a.current != 0
}

// advance visits every pair of readings. A part that policy first reads in a later
// pair played no role in the earlier ones, so those need no second look.
func (r *readings) advance() bool { return r.queries.advance() || r.paths.advance() }

func (d *Decider) path() string {
	paths := &d.readings.paths
	if paths.count == 0 {
		paths.add(d.decision.Path)
		if strings.Contains(d.decision.Path, "%2F") {
			paths.add(canonicalPath(strings.ReplaceAll(d.decision.Path, "%2F", "/")))
		}
	}
	return paths.texts[paths.current]
}

func (d *Decider) queries() *alternatives {
	queries := &d.readings.queries
	if sent := d.request.Query; queries.count == 0 {
		queries.add(sent)
		queries.add(body.WellFormed(percentDecode(sent)))
		queries.add(body.WellFormed(percentDecode(strings.ReplaceAll(sent, "+", " "))))
	}
	return queries
}
