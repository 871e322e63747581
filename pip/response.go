package pip

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/yamldoc"
)

// extraction says how an http provider's JSON becomes claims.
type extraction struct {
	record    rawjson.Pointer
	mustMatch []match
	keep      []claim
}

// match is a field that must equal the key at that place.
type match struct {
	field rawjson.Pointer
	key   int
}

type claim struct {
	name  string
	field rawjson.Pointer
}

var (
	noRecord     = &answer{status: NoData}
	errNotRecord = errors.New("the answer is neither an object nor a list of one object")
)

// answer reads a body. The keys are escaped, as they stand in the question.
func (x *extraction) answer(body []byte, keys []string) *answer {
	whole, err := parseJSON(body)
	if err != nil {
		return failure(Unavailable, err)
	}
	record := follow(whole, x.record)
	list := elements(record)
	if record.Kind() == rawjson.None || record.Kind() == rawjson.Array && len(list) == 0 {
		return noRecord
	}
	if len(list) == 1 {
		record = list[0]
	}
	if record.Kind() != rawjson.Object {
		return failure(InvalidOutput, errNotRecord)
	}
	for _, m := range x.mustMatch {
		if string(appendEscaped(nil, scalarText(follow(record, m.field)), "+")) != keys[m.key] {
			return noRecord
		}
	}
	return x.claims(record)
}

func (x *extraction) claims(record rawjson.Value) *answer {
	a := &answer{status: Found, claims: eval.Fields{}}
	var evidence rawjson.Value
	for _, c := range x.keep {
		value := follow(record, c.field)
		if value.Kind() <= rawjson.Null {
			continue
		}
		if err := a.addClaim(c.name, value); errors.Is(err, errFloat) {
			return failure(Unavailable, fmt.Errorf("%s: %w", c.name, err))
		} else if err != nil {
			return failure(InvalidOutput, fmt.Errorf("%s: %w", c.name, err))
		}
		if c.name == "number" || c.name == "id" && evidence == "" {
			evidence = value
		}
	}
	if text := scalarText(evidence); evidence.Kind() != rawjson.Bool && validEvidence(text) {
		a.evidence = text
	}
	return a
}

func readExtraction(n yamldoc.Node, t *target) extraction {
	m := n.Fields("record_path", "must_match", "keep")
	x := extraction{record: readReference(m.Get("record_path")), keep: readKeep(m.Get("keep"))}
	for field, value := range m.Get("must_match").Mapping().All() {
		if text := value.Text(); !text.Faulty {
			x.mustMatch = append(x.mustMatch, match{parseReference(value, field), t.loneKey(value, field, text.Value)})
		}
	}
	return x
}

// readKeep takes a list of fields, or a mapping from claims to fields.
func readKeep(n yamldoc.Node) (keep []claim) {
	fields := map[string]yamldoc.Node{}
	if n.Type() == yamldoc.Sequence {
		for _, item := range yamldoc.List(n, func(item yamldoc.Node) yamldoc.Node { return item }).Value {
			name := item.Text().Value
			if _, repeated := fields[name]; repeated {
				item.Report(fmt.Sprintf(`"keep" lists %.80q twice`, name), "remove one")
			}
			fields[name] = item
		}
	} else {
		m := n.Mapping()
		for name := range m.All() {
			fields[name] = m.Require(name)
		}
	}
	if n.YAML() != nil && len(fields) == 0 {
		n.Report(`"keep" names no claim`, "list the fields that rules read, or remove it")
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		identifierForm.check(fields[name], fmt.Sprintf(`the claim %.80q in "keep"`, name), name)
		keep = append(keep, claim{name, readReference(fields[name])})
	}
	return keep
}

func readReference(n yamldoc.Node) rawjson.Pointer {
	if text := n.Text(); text.OK() {
		return parseReference(n, text.Value)
	}
	return nil
}

// parseReference takes a JSON pointer, or the name of one top-level field.
func parseReference(at yamldoc.Node, text string) rawjson.Pointer {
	if text != "" && !strings.Contains(text, "/") {
		return rawjson.Pointer{text}
	}
	pointer, err := rawjson.ParsePointer(text)
	if err != nil || text == "" {
		at.Report(fmt.Sprintf("%.80q is not a field reference", text), "write a field's name, or a JSON pointer such as /owner/team")
	}
	return pointer
}
