package pip

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/yamldoc"
)

// maxTargetBytes keeps a path and query within what servers accept. Otherwise a
// long key would let a caller make the provider fail.
const maxTargetBytes = 2048

var placeholder = regexp.MustCompile(`\{([^{}]*)\}`)

// target is the path and query that an http provider is asked for, with gaps for keys.
type target struct {
	keys        []key
	path, query []piece
}

// piece is literal text, followed by a key unless that is noKey.
type piece struct {
	literal string
	key     int
}

const noKey = -1

// appendQuestion appends the path and query, and then each key after a space.
// The keys are there for must_match, since "{a}-{b}" does not tell them apart.
func (t *target) appendQuestion(dst []byte, about *inquiry) ([]byte, *answer) {
	var values [maxKeys]string
	var missing *answer
	for i := range t.keys {
		var failed *answer
		if values[i], failed = t.keys[i].resolve(about); failed == unusableKey {
			return dst, failed
		} else if failed != nil {
			missing = failed // a later key may yet be unusable, which is worse
		}
	}
	if missing != nil {
		return dst, missing
	}
	start := len(dst)
	if dst = appendPieces(dst, t.path, &values, "%20"); hasDotSegment(dst[start:]) {
		return dst, unusableKey
	}
	if dst = appendPieces(dst, t.query, &values, "+"); len(dst)-start > maxTargetBytes {
		return dst, unusableKey
	}
	for _, value := range values[:len(t.keys)] {
		dst = appendEscaped(append(dst, ' '), value, "+")
	}
	return dst, nil
}

func appendPieces(dst []byte, pieces []piece, values *[maxKeys]string, space string) []byte {
	for _, p := range pieces {
		if dst = append(dst, p.literal...); p.key != noKey {
			dst = appendEscaped(dst, values[p.key], space)
		}
	}
	return dst
}

// appendEscaped leaves nothing that could end a path segment or a query value.
// url.PathEscape would leave some delimiters, and allocate.
func appendEscaped(dst []byte, text, space string) []byte {
	const digits = "0123456789ABCDEF"
	for _, c := range []byte(text) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '-', c == '.', c == '_', c == '~':
			dst = append(dst, c)
		case c == ' ':
			dst = append(dst, space...)
		default:
			dst = append(dst, '%', digits[c>>4], digits[c&15])
		}
	}
	return dst
}

// hasDotSegment reports whether a server would resolve the path to another.
func hasDotSegment(path []byte) bool {
	for segment := range bytes.SplitSeq(path, []byte("/")) {
		if string(segment) == "." || string(segment) == ".." {
			return true
		}
	}
	return false
}

// readTarget reads what follows the host in a URL, and the registration's request.
func readTarget(url yamldoc.Node, rest string, request yamldoc.Node) *target {
	m := request.Fields("keys", "query")
	t := &target{keys: readKeys(m.Get("keys"))}
	path, query, _ := strings.Cut(rest, "?")
	if strings.ContainsAny(placeholder.ReplaceAllString(path, "")+query, "{}") {
		url.Report(`"url" has a brace that is not part of a {key} in its path`, `put keys for the query under "request.query"`)
	}
	if hasDotSegment([]byte(path)) {
		url.Report(`"url" has a . or .. segment`, "write the path that it stands for")
	}
	t.readPath(url, "/"+strings.TrimPrefix(path, "/"))
	t.readQuery(m.Get("query"), query)
	pieces := slices.Concat(t.path, t.query)
	for i, k := range t.keys {
		if !slices.ContainsFunc(pieces, func(p piece) bool { return p.key == i }) {
			m.Get("keys").Report(fmt.Sprintf(`%.80q in "keys" is never used`, k.name), fmt.Sprintf(`put {%.80s} in the URL's path or under "query"`, k.name))
		}
	}
	return t
}

func (t *target) readPath(url yamldoc.Node, path string) {
	at := 0
	for _, found := range placeholder.FindAllStringSubmatchIndex(path, -1) {
		t.path = append(t.path, piece{path[at:found[0]], t.keyNamed(url, path[found[2]:found[3]])})
		at = found[1]
	}
	t.path = append(t.path, piece{path[at:], noKey})
}

// readQuery puts the registered parameters, sorted by name, after the URL's own.
func (t *target) readQuery(n yamldoc.Node, own string) {
	lead := "?"
	if own != "" {
		t.query, lead = []piece{{lead + own, noKey}}, "&"
	}
	parameters := maps.Collect(n.Mapping().All())
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		value := parameters[name]
		if name == "" || strings.ContainsAny(name, "{}") || !value.Given() {
			value.Report(`a parameter in "query" needs a literal name and a value`, `write it as name: "{key}" or name: text`)
		}
		literal, key := append(appendEscaped([]byte(lead), name, "+"), '='), noKey
		if text := value.Text().Value; strings.ContainsAny(text, "{}") {
			key = t.loneKey(value, name, text)
		} else {
			literal = appendEscaped(literal, text, "+")
		}
		t.query, lead = append(t.query, piece{string(literal), key}), "&"
	}
}

// loneKey reads text that must be one {key} and nothing else.
func (t *target) loneKey(n yamldoc.Node, name, text string) int {
	if found := placeholder.FindStringSubmatch(text); found != nil && found[0] == text {
		return t.keyNamed(n, found[1])
	}
	n.Report(fmt.Sprintf("the value of %.80q must be a lone {key}", name), `write it in quotes, as "{ticket}"`)
	return noKey
}

func (t *target) keyNamed(n yamldoc.Node, name string) int {
	place := slices.IndexFunc(t.keys, func(k key) bool { return k.name == name })
	if place == noKey {
		n.Report(fmt.Sprintf(`{%.80s} is not in "keys"`, name), `define it under "request.keys"`)
	}
	return place
}
