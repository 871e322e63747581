package cases

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

// Decision is a verdict as case files spell it.
type Decision string

// The verdicts.
const (
	Allow Decision = "allow"
	Deny  Decision = "deny"
)

// Want is what an answer should say. An empty string or a nil slice is not
// checked, except that with neither Body nor BodyJSON the body must not be
// replaced.
type Want struct {
	Decision   Decision
	ReasonCode string
	Reason     string
	// Body is the replacement, byte for byte.
	Body []byte
	// BodyJSON is the replacement, up to spacing, key order and spelling.
	BodyJSON JSON
	// Headers lists every edit in order: "set NAME: VALUE", "add NAME: VALUE" or
	// "remove NAME".
	Headers []string
	// Findings lists every finding in order, as "TYPE:LABEL".
	Findings []string
}

// Check returns an error that names every way in which got differs from w. For an
// answer that agrees it does not allocate, unless it must parse a BodyJSON.
func (w *Want) Check(got *middlewarev1.HttpRequestResult) error {
	var differences []string
	differ := func(format string, args ...any) {
		differences = append(differences, fmt.Sprintf(format, args...))
	}
	if decision := decisionOf(got); w.Decision != "" && decision != w.Decision {
		differ("decision is %s, want %s", explained(decision, got), w.Decision)
	}
	if w.ReasonCode != "" && got.ReasonCode != w.ReasonCode {
		differ("reason code is %q, want %q", got.ReasonCode, w.ReasonCode)
	}
	if w.Reason != "" && got.Reason != w.Reason {
		differ("reason is %q, want %q", got.Reason, w.Reason)
	}
	if difference := w.bodyDifference(got); difference != "" {
		differences = append(differences, difference)
	}
	if w.Headers != nil && !spelledAs(got.HeaderMutations, w.Headers, editSpelling) {
		differ("header edits are %q, want %q", spell(got.HeaderMutations, editSpelling), w.Headers)
	}
	if w.Findings != nil && !spelledAs(got.Findings, w.Findings, findingSpelling) {
		differ("findings are %q, want %q", spell(got.Findings, findingSpelling), w.Findings)
	}
	if differences == nil {
		return nil
	}
	return errors.New(strings.Join(differences, "; "))
}

func decisionOf(got *middlewarev1.HttpRequestResult) Decision {
	switch got.Decision {
	case middlewarev1.Decision_DECISION_ALLOW:
		return Allow
	case middlewarev1.Decision_DECISION_DENY:
		return Deny
	default:
		return Decision(got.Decision.String())
	}
}

// explained adds the answer's reason, which is the best clue to a surprise.
func explained(decision Decision, got *middlewarev1.HttpRequestResult) string {
	if got.Reason == "" {
		return string(decision)
	}
	return fmt.Sprintf("%s (%q)", decision, got.Reason)
}

func (w *Want) bodyDifference(got *middlewarev1.HttpRequestResult) string {
	switch replace := w.Body != nil || w.BodyJSON != ""; {
	case !replace && got.HasBody:
		return fmt.Sprintf("body is replaced by %s, want it left alone", excerpt(got.Body, 0))
	case replace && !got.HasBody:
		return "body is left alone, want it replaced"
	case w.Body != nil && !bytes.Equal(got.Body, w.Body):
		return contrast(got.Body, w.Body)
	case w.BodyJSON != "" && string(got.Body) != string(w.BodyJSON):
		return jsonDifference(JSON(got.Body), w.BodyJSON)
	}
	return ""
}

func jsonDifference(got, want JSON) string {
	gotText, err := got.canonical()
	if err != nil {
		return fmt.Sprintf("body is not JSON: %v", err)
	}
	wantText, err := want.canonical()
	if err != nil {
		return fmt.Sprintf("wanted body is not JSON: %v", err)
	}
	if bytes.Equal(gotText, wantText) {
		return ""
	}
	return contrast(gotText, wantText)
}

// contrast shows two bodies around the first byte at which they part.
func contrast(got, want []byte) string {
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	return fmt.Sprintf("body is %s, want %s", excerpt(got, at), excerpt(want, at))
}

func excerpt(body []byte, at int) string {
	const reach = 60
	from, to := max(at-reach, 0), min(at+reach, len(body))
	text := fmt.Sprintf("%#q", body[from:to])
	if from > 0 {
		text = "…" + text
	}
	if to < len(body) {
		text += "…"
	}
	return text
}

// spelling is how a case file writes one item of an answer, in pieces so that it
// can be compared without being joined.
type spelling [4]string

func (s spelling) is(text string) bool {
	for _, piece := range s {
		rest, found := strings.CutPrefix(text, piece)
		if !found {
			return false
		}
		text = rest
	}
	return text == ""
}

func spelledAs[T any](items []T, texts []string, spellingOf func(T) spelling) bool {
	return slices.EqualFunc(items, texts, func(item T, text string) bool { return spellingOf(item).is(text) })
}

func spell[T any](items []T, spellingOf func(T) spelling) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		pieces := spellingOf(item)
		texts[i] = strings.Join(pieces[:], "")
	}
	return texts
}

func findingSpelling(f *middlewarev1.Finding) spelling {
	return spelling{f.GetType(), ":", f.GetLabel()}
}

func editSpelling(edit *middlewarev1.HeaderMutation) spelling {
	write := edit.GetWrite()
	if write == nil {
		return spelling{"remove ", edit.GetRemove().GetName()}
	}
	var verb string
	switch write.OnExisting {
	case middlewarev1.ExistingHeaderAction_EXISTING_HEADER_ACTION_OVERWRITE:
		verb = "set "
	case middlewarev1.ExistingHeaderAction_EXISTING_HEADER_ACTION_APPEND:
		verb = "add "
	default:
		verb = write.OnExisting.String() + " "
	}
	return spelling{verb, write.Name, ": ", write.Value}
}
