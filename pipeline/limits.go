package pipeline

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/sluice/sluice/internal/urlpart"
)

// OpenShell rejects a result beyond these limits, and under fail_open it then lets
// the request through unedited. So a decision that would pass one is a denial.
const (
	maxReasonBytes = 4096
	maxHeaderEdits = 64
	maxHeaderBytes = 32 << 10
	maxFindings    = 32
	// A finding may take 4,096 bytes once encoded, up to 23 of them for its other fields.
	maxFindingText = 4096 - 23
)

func (d *Decider) enforceLimits() {
	switch decision := &d.decision; {
	case len(decision.Body) > d.request.limit(MaxBodyBytes):
		decision.Refuse(ReplacementTooLarge)
	case d.request.WebSocket && !fitsMessage(decision):
		decision.Refuse(EffectApplicationFailed)
	case !validHeaderEdits(decision.Headers):
		decision.Refuse(InvalidHeaderMutation)
	case !validFindings(decision.Findings):
		decision.Refuse(InvalidFindings)
	case len(decision.Reason) > maxReasonBytes:
		decision.Reason = strings.ToValidUTF8(decision.Reason[:maxReasonBytes], "")
	}
}

func validHeaderEdits(edits []HeaderEdit) bool {
	size := 0
	for _, edit := range edits {
		if !httpguts.ValidHeaderFieldValue(edit.Value) || holdsPlaceholder(edit.Value) {
			return false
		}
		size += len(edit.Name) + len(edit.Value)
	}
	return len(edits) <= maxHeaderEdits && size <= maxHeaderBytes
}

// holdsPlaceholder reports whether OpenShell could turn a value into a credential.
func holdsPlaceholder(value string) bool {
	text := urlpart.Unescape(value)
	if scheme, credentials, _ := strings.Cut(strings.TrimSpace(value), " "); strings.EqualFold(scheme, "basic") {
		decoded, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(credentials))
		text += string(decoded)
	}
	return strings.Contains(text, "openshell:resolve:env:") || strings.Contains(text, "OPENSHELL-RESOLVE-ENV-")
}

func validFindings(findings []Finding) bool {
	for _, finding := range findings {
		if len(finding.Type)+len(finding.Label) > maxFindingText {
			return false
		}
	}
	return len(findings) <= maxFindings
}

// fitsMessage reports whether a WebSocket text message can take the decision's
// edits. It has no headers, and must stay text.
func fitsMessage(decision *Decision) bool {
	return len(decision.Headers) == 0 && utf8.Valid(decision.Body)
}
