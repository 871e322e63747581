package pip

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/yamldoc"
)

const (
	maxKeys          = 8
	maxArgumentBytes = 128
	platform         = "openshell"
)

// key is a value from the request by which an http provider finds its record.
type key struct {
	name    string
	from    keyOrigin
	pattern *scan.Set
}

type keyOrigin func(*inquiry) eval.Value

// resolve returns the key's text, or else missingKey or unusableKey.
func (k *key) resolve(about *inquiry) (text string, failed *answer) {
	switch value := k.from(about); value.Kind() {
	case eval.KindAbsent:
		return "", missingKey
	case eval.KindString:
		text = value.Text()
	case eval.KindLong:
		text = strconv.FormatInt(value.Int(), 10)
	case eval.KindBool:
		text = strconv.FormatBool(value.IsTrue())
	}
	if text == "" || len(text) > maxTargetBytes || !utf8.ValidString(text) {
		return "", unusableKey
	}
	if about.matched = k.pattern.Match(&about.scratch, about.matched[:0], text, scan.Plain); len(about.matched) == 0 {
		return "", unusableKey
	}
	return text, nil
}

// known reads a field of the Subject, where empty means absent.
func known(text string) eval.Value {
	if text == "" {
		return eval.Absent()
	}
	return eval.String(text)
}

func sandboxID(in *inquiry) eval.Value { return known(in.SandboxID) }

var fixedOrigins = map[string]keyOrigin{
	"user_subject":        func(in *inquiry) eval.Value { return known(in.User) },
	"tool":                func(in *inquiry) eval.Value { return known(in.Tool) },
	"capability":          func(in *inquiry) eval.Value { return known(in.Capability) },
	"action":              func(in *inquiry) eval.Value { return known(in.Action) },
	"runtime":             sandboxID,
	"runtime.instance_id": sandboxID,
	"runtime.platform": func(in *inquiry) eval.Value {
		if in.SandboxID == "" {
			return eval.Absent()
		}
		return eval.String(platform)
	},
	"target.scheme": func(in *inquiry) eval.Value { return known(in.Scheme) },
	"target.host":   func(in *inquiry) eval.Value { return known(in.Host) },
	"target.method": func(in *inquiry) eval.Value { return known(in.Method) },
	"target.path": func(in *inquiry) eval.Value {
		if strings.Contains(in.Path, "%2F") {
			return eval.Failed("receivers differ on whether %2F parts a path")
		}
		return known(in.Path)
	},
	"run.run":       sandboxID,
	"run.namespace": func(in *inquiry) eval.Value { return known(in.Run.Namespace) },
	"run.agent":     func(in *inquiry) eval.Value { return known(in.Run.Agent) },
	"run.act":       func(in *inquiry) eval.Value { return known(in.Run.Act) },
	"run.version": func(in *inquiry) eval.Value {
		if in.Run.Version == 0 {
			return eval.Absent()
		}
		return eval.Long(in.Run.Version)
	},
}

// parseOrigin returns nil for text that names none.
func parseOrigin(text string) keyOrigin {
	isBlank := func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) }
	switch root, name, _ := strings.Cut(text, "."); {
	case name == "":
	case root == "args" && len(name) <= maxArgumentBytes && !strings.ContainsFunc(name, isBlank):
		return func(in *inquiry) eval.Value { return in.contents.Argument(name) }
	case root == "headers" && httpguts.ValidHeaderFieldName(name):
		return func(in *inquiry) eval.Value { return in.contents.Header(name) }
	case root == "body_json":
		return bodyOrigin(name)
	}
	return fixedOrigins[text]
}

// bodyOrigin takes a JSON pointer, or keys with dots between them.
func bodyOrigin(path string) keyOrigin {
	if !strings.HasPrefix(path, "/") {
		path = "/" + strings.ReplaceAll(path, ".", "/")
	}
	pointer, err := rawjson.ParsePointer(path)
	if err != nil {
		return nil
	}
	member := &BodyPath{Pointer: pointer}
	member.Place = member.Selection.Add(pointer)
	return func(in *inquiry) eval.Value { return in.contents.Member(member) }
}

func readKeys(n yamldoc.Node) (keys []key) {
	for name, entry := range n.Mapping().All() {
		identifierForm.check(entry, fmt.Sprintf(`the name %.80q in "keys"`, name), name)
		m := entry.Fields("from", "pattern")
		keys = append(keys, key{name, readOrigin(m.Require("from")), readPattern(m.Require("pattern"))})
	}
	if len(keys) > maxKeys {
		n.Report(fmt.Sprintf(`"keys" has %d entries`, len(keys)), fmt.Sprintf("define at most %d", maxKeys))
	}
	return keys
}

func readOrigin(n yamldoc.Node) keyOrigin {
	text := n.Text()
	origin := parseOrigin(text.Value)
	if origin == nil && text.OK() {
		choices := append([]string{"args.NAME", "headers.NAME", "body_json.PATH"}, slices.Sorted(maps.Keys(fixedOrigins))...)
		n.Report(fmt.Sprintf(`"from" cannot be %.80q`, text.Value), yamldoc.Suggest(text.Value, choices))
	}
	return origin
}

func readPattern(n yamldoc.Node) *scan.Set {
	text := n.Text()
	if !text.OK() {
		return nil
	}
	if !strings.HasPrefix(text.Value, "^") || !strings.HasSuffix(text.Value, "$") {
		n.Report(`"pattern" must begin with ^ and end with $`, "describe the whole value, as in '^CHG[0-9]{7}$'")
		return nil
	}
	// It is anchored again so that ^a|b$ covers a whole value, and first parsed
	// alone so that it cannot close the group.
	pattern, err := scan.Parse(text.Value)
	if err == nil {
		pattern, err = scan.Parse("^(?:" + text.Value + ")$")
	}
	if err != nil {
		n.Report(`"pattern": `+err.Error(), "use the syntax of Rust's regex crate")
		return nil
	}
	return scan.NewSet([]*scan.Pattern{pattern})
}
