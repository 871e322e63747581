package audit

import (
	"bytes"
	"regexp"
	"slices"
	"time"
)

// The types of [Event].
const (
	Authentication       = "authentication"
	PolicyActivation     = "policy_activation"
	PolicyVerification   = "policy_verification"
	PolicyRefresh        = "policy_refresh"
	PolicyServiceStartup = "policy_service_startup"
	PolicyInjection      = "policy_injection"
	AdmissionValidation  = "admission_validation"
	ConfigGovernance     = "config_governance"
)

// The outcomes of an [Event].
const (
	Success = "success"
	Refused = "refused" // on purpose
	Failure = "failure" // by a fault
)

// Event is the record of anything but a decision. A field that the schema does
// not allow its type is left out, and one that the schema requires is written
// as "unspecified" if empty.
type Event struct {
	Type string
	// Outcome is Failure if unknown. An Authentication is always Refused. A
	// PolicyServiceStartup is "secure" on Success, and otherwise "degraded".
	Outcome    string
	ReasonCode string
	Policy     Policy

	CorrelationID string // made up, if empty
	UserID        string
	SessionID     string
	AgentID       string

	ResourceType string
	ResourceID   string
	Verb         string

	ErrorMessage     string   // not recorded on Success
	RejectionReasons []string // of a PolicyVerification or PolicyServiceStartup; the first 16 distinct ones

	// The caller of an Authentication. The ids are recorded together, and for a "supervisor" only.
	CallerKind       string
	CallerSandboxID  string
	ClaimedSandboxID string

	Patches []Patch // of a PolicyInjection

	// The rest go under extensions.x_sluice.
	Count   uint64 // how many events a summary stands for
	Details []Detail
}

// Detail is a member of extensions.x_sluice. It is left out if Value is empty,
// or if Key is repeated, is not in snake case or holds a word that the schema
// bans: token, secret, password, credential, private_key, api_key, apikey,
// cookie, authorization, body, text, raw, message or file_content.
type Detail struct{ Key, Value string }

// layout is what the schema asks of a type of event.
type layout struct {
	anonymous                             bool // allows no subject and no policy
	needsPolicy, needsResource, needsVerb bool
}

var layouts = map[string]layout{
	Authentication:       {anonymous: true},
	PolicyServiceStartup: {anonymous: true},
	PolicyActivation:     {needsPolicy: true},
	PolicyVerification:   {needsPolicy: true},
	PolicyRefresh:        {},
	PolicyInjection:      {needsResource: true, needsVerb: true},
	AdmissionValidation:  {needsResource: true, needsVerb: true},
	ConfigGovernance:     {needsVerb: true},
}

const maxRejectionReasons = 16

var (
	detailKey = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)
	bannedKey = regexp.MustCompile(`^count$|token|secret|password|credential|private_key|api_?key|cookie|authorization|body|text|raw|message|file_content`)
)

func (ev *Event) outcome() string {
	switch {
	case ev.Type == Authentication || ev.Outcome == Refused:
		return Refused
	case ev.Outcome == Success:
		return Success
	}
	return Failure
}

func (e *encoder) event(origin string, ev *Event) {
	layout, succeeded := layouts[ev.Type], ev.outcome() == Success
	e.envelope(origin, time.Now(), ev.CorrelationID)
	if !layout.anonymous {
		if layout.needsPolicy || ev.Policy != (Policy{}) {
			e.policy(ev.Policy)
		}
		e.subject(ev.SessionID, ev.UserID, ev.AgentID)
	}
	e.quoted(`,"event_type":`, ev.Type)
	switch {
	case ev.Type != PolicyServiceStartup:
		e.operation(ev, layout)
	case succeeded:
		e.raw(`,"security_state":"secure"`)
	default:
		e.raw(`,"security_state":"degraded"`)
	}
	if succeeded {
		e.dotted(`,"reason_code":`, Dotted{Name: ev.ReasonCode})
	} else {
		e.refusal(Dotted{Name: ev.ReasonCode}, ev.ErrorMessage)
		e.raw("}")
	}
	switch {
	case ev.Type == Authentication:
		e.caller(ev)
	case ev.Type == PolicyInjection:
		e.effects(&Effects{Patches: ev.Patches})
	case !succeeded && (ev.Type == PolicyVerification || ev.Type == PolicyServiceStartup):
		e.rejectionReasons(ev.RejectionReasons)
	}
	e.details(ev.Details, ev.Count)
	e.raw("}\n")
}

func (e *encoder) operation(ev *Event, layout layout) {
	e.quoted(`,"outcome":`, ev.outcome())
	if layout.needsResource || ev.ResourceType != "" || ev.ResourceID != "" {
		e.resource(ev.ResourceType, ev.ResourceID)
	}
	if layout.needsVerb || ev.Verb != "" {
		e.dotted(`,"verb":`, Dotted{Name: ev.Verb})
	}
}

func (e *encoder) caller(ev *Event) {
	if ev.CallerKind != "" {
		e.identifier(`,"caller_kind":`, ev.CallerKind, nameProfile)
	}
	if ev.CallerKind == "supervisor" && ev.CallerSandboxID != "" && ev.ClaimedSandboxID != "" {
		e.text(`,"caller_sandbox_id":`, ev.CallerSandboxID, labelLimit)
		e.text(`,"claimed_sandbox_id":`, ev.ClaimedSandboxID, labelLimit)
	}
}

// rejectionReasons compares the reasons once coerced, which can make two equal.
func (e *encoder) rejectionReasons(reasons []string) {
	list := e.open(`,"rejection_reasons":`)
	for kept := 0; kept < maxRejectionReasons && len(reasons) > 0; reasons = reasons[1:] {
		start := len(e.buf)
		e.dotted(",", Dotted{Name: reasons[0]})
		if bytes.Contains(e.buf[list.first:start], e.buf[start:]) {
			e.buf = e.buf[:start]
		} else {
			kept++
		}
	}
	e.close(list, "[]")
}

func (e *encoder) details(details []Detail, count uint64) {
	extensions := e.open(`,"extensions":`)
	object := e.open(`,"x_sluice":`)
	for i, d := range first(details, maxElements-1) {
		repeated := slices.ContainsFunc(details[:i], func(earlier Detail) bool { return earlier.Key == d.Key })
		if !repeated && detailKey.MatchString(d.Key) && !bannedKey.MatchString(d.Key) {
			e.detail(`,"`+d.Key+`":`, d.Value)
		}
	}
	if count > 0 {
		e.uint(`,"count":`, count)
	}
	e.close(object, "{}")
	e.close(extensions, "{}")
}
