package audittest

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// check is the schema of one JSON value.
type check func(value any) error

// fields maps the keys of an object to their checks. A required key ends in "*".
type fields map[string]check

var (
	id     = matching(512, `[A-Za-z0-9][A-Za-z0-9._:@/+=-]*`)
	digest = matching(256, `[A-Za-z0-9][A-Za-z0-9._:@/+=-]*`)
	name   = matching(128, `[A-Za-z0-9][A-Za-z0-9._:-]*`)
	dotted = matching(160, `[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)*`)

	common = fields{
		"schema_version*":       oneOf("apf.audit.event.v1"),
		"event_id*":             matching(36, `evt_[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}`),
		"timestamp*":            timestamp,
		"event_type*":           name,
		"correlation_id*":       id,
		"enforcement_point_id*": id,
		"runtime_substrate*":    name,
		"component*":            object(fields{"name*": name, "version*": text(1, 128), "instance_id*": id}),
		"reason":                text(1, 1024),
		"extensions":            extensions,
		"reason_code*":          dotted,
		"error":                 problem,
	}
	// governed is the subject and the policy.
	governed = fields{
		"user_id": id, "agent_id": id, "session_id": id, "workspace_id": id,
		"bundle_digest": digest, "policy_revision": integer(0, math.MaxUint64), "bundle_id": id, "trust_root_id": id, "signer_id": id,
	}
	policyIDs  = fields{"bundle_digest*": digest, "trust_root_id*": id}
	operation  = fields{"outcome*": oneOf("success", "refused", "failure"), "resource": resource, "verb": dotted}
	action     = fields{"resource*": resource, "verb*": dotted}
	rejections = fields{"rejection_reasons": distinct(array(16, dotted))}

	problem  = object(fields{"code*": dotted, "message*": text(1, 1024), "retryable": oneOf(true, false)})
	resource = object(fields{"type*": name, "id*": id})
	finding  = object(fields{
		"kind*":      text(0, 256),
		"label*":     text(0, 256),
		"severity*":  oneOf("low", "medium", "high", "critical"),
		"confidence": integer(0, 100),
	})
	effects = object(fields{
		"payload_replaced": oneOf(true),
		"patch_count":      integer(1, math.MaxUint64),
		"patches":          array(64, object(fields{"path*": text(0, 256), "op*": oneOf("add", "replace", "remove")})),
		"header_mutations": array(64, object(fields{"name*": text(1, 256), "action*": oneOf("set", "add", "remove")})),
	})

	decisionID = matching(36, `dec_[0-9a-f]{32}`)
	reviewRef  = object(fields{
		"review_id*":  id,
		"status*":     oneOf("requested", "approved", "denied", "expired", "cancelled"),
		"reviewer_id": id,
		"decision_at": timestamp,
	})

	eventTypes = map[string]check{
		"authorization": object(common, governed, policyIDs, action, fields{
			"decision*":    oneOf("allow", "deny"),
			"decision_id*": decisionID,
			"verdict":      oneOf("allow", "warn", "escalate"),
			"findings":     array(32, finding),
			"effects":      effects,
		}),
		"authentication": object(common, operation, fields{
			"outcome*":           oneOf("refused"),
			"error*":             problem,
			"caller_kind":        name,
			"caller_sandbox_id":  text(1, 256),
			"claimed_sandbox_id": text(1, 256),
		}),
		"review_request": object(common, governed, policyIDs, operation, action, fields{"decision_id*": decisionID, "review_ref": reviewRef}),
		"review_decision": object(common, governed, policyIDs, fields{
			"review_ref*": reviewRef, "decision*": oneOf("allow", "deny"), "resource": resource, "verb": dotted, "decision_id": decisionID,
		}),
		"policy_activation":      object(common, governed, policyIDs, operation),
		"policy_verification":    object(common, governed, policyIDs, operation, rejections),
		"policy_refresh":         object(common, governed, operation),
		"policy_service_startup": object(common, rejections, fields{"security_state*": oneOf("secure", "degraded")}),
		"policy_injection":       object(common, governed, operation, action, fields{"effects": effects}),
		"admission_validation":   object(common, governed, operation, action),
		"config_governance":      object(common, governed, operation, fields{"verb*": dotted}),
	}

	timestampShape = matching(30, `\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?Z`)
	extensionKey   = regexp.MustCompile(`^x_[a-z][a-z0-9_]*$`)
	forbiddenKey   = regexp.MustCompile(`(?i)token|secret|password|credential|private_key|api_?key|cookie|authorization|body|text|raw|message|file_content`)
)

func checkRecord(r Record) error {
	eventType, _ := r["event_type"].(string)
	schema := eventTypes[eventType]
	if schema == nil {
		return fmt.Errorf("unknown event_type %q", eventType)
	}
	if err := schema(map[string]any(r)); err != nil {
		return err
	}
	message, _ := r.Get("error.message").(string)
	findings, _ := r["findings"].([]any)
	isVerdict := func(f any) bool { return f.(map[string]any)["kind"] == "policy_verdict" }
	switch {
	case r["error"] != nil && r.Get("error.code") != r["reason_code"]:
		return errors.New("error.code differs from reason_code")
	case len(message) > 1024:
		return errors.New("error.message is over 1024 bytes")
	case r["verdict"] != nil && slices.ContainsFunc(findings, isVerdict):
		return errors.New("a policy_verdict finding stands beside a verdict")
	case r.Get("effects.payload_replaced") != nil && (r.Get("effects.patch_count") != nil || r.Get("effects.patches") != nil):
		return errors.New("patches stand beside a replaced payload")
	case (r["caller_sandbox_id"] == nil) != (r["claimed_sandbox_id"] == nil):
		return errors.New("one sandbox id stands without the other")
	case r["caller_sandbox_id"] != nil && r["caller_kind"] != "supervisor":
		return errors.New("sandbox ids stand beside a caller that is no supervisor")
	case r["security_state"] == "secure" && (r["error"] != nil || r["rejection_reasons"] != nil):
		return errors.New("a secure start has faults")
	case r["security_state"] == "degraded" && r["error"] == nil:
		return errors.New("a degraded start has no error")
	}
	return nil
}

func object(groups ...fields) check {
	return func(value any) error {
		members, _ := value.(map[string]any)
		if len(members) == 0 {
			return errors.New("not an object with members")
		}
		unknown := maps.Clone(members)
		for _, group := range groups {
			for key, check := range group {
				key, required := strings.CutSuffix(key, "*")
				delete(unknown, key)
				if member, ok := members[key]; ok || required {
					if err := check(member); err != nil {
						return fmt.Errorf("%s: %w", key, err)
					}
				}
			}
		}
		if len(unknown) > 0 {
			return fmt.Errorf("unknown keys %q", slices.Sorted(maps.Keys(unknown)))
		}
		return nil
	}
}

func array(most int, each check) check {
	return func(value any) error {
		items, _ := value.([]any)
		if len(items) == 0 || len(items) > most {
			return fmt.Errorf("not an array of 1 to %d items", most)
		}
		var err error
		for _, item := range items {
			err = errors.Join(err, each(item))
		}
		return err
	}
}

func distinct(list check) check {
	return func(value any) error {
		if err := list(value); err != nil {
			return err
		}
		items := value.([]any)
		for i, item := range items {
			if slices.Contains(items[:i], item) {
				return fmt.Errorf("%v is repeated", item)
			}
		}
		return nil
	}
}

// text checks a length in characters, and applies the credential scan.
func text(least, most int) check {
	return func(value any) error {
		s, ok := value.(string)
		if length := utf8.RuneCountInString(s); !ok || length < least || length > most || len(s) > 2048 {
			return fmt.Errorf("not a string of %d to %d characters within 2048 bytes", least, most)
		}
		if LooksLikeCredential(s) {
			return fmt.Errorf("%q looks like a credential", s)
		}
		return nil
	}
}

func matching(most int, pattern string) check {
	shape := regexp.MustCompile("^(?:" + pattern + ")$")
	return func(value any) error {
		if s, _ := value.(string); !shape.MatchString(s) {
			return fmt.Errorf("%#v does not match %s", value, pattern)
		}
		return text(1, most)(value)
	}
}

func oneOf(allowed ...any) check {
	return func(value any) error {
		if !slices.Contains(allowed, value) {
			return fmt.Errorf("%v is not one of %v", value, allowed)
		}
		return nil
	}
}

func integer(least, most float64) check {
	return func(value any) error {
		if n, ok := value.(float64); !ok || n != math.Trunc(n) || n < least || n > most {
			return fmt.Errorf("%v is not an integer from %v to %v", value, least, most)
		}
		return nil
	}
}

func timestamp(value any) error {
	if err := timestampShape(value); err != nil {
		return err
	}
	_, err := time.Parse(time.RFC3339Nano, value.(string))
	return err
}

func extensions(value any) error {
	members, _ := value.(map[string]any)
	if len(members) == 0 {
		return errors.New("not an object with members")
	}
	var err error
	for key, member := range members {
		if _, ok := member.(map[string]any); !ok || !extensionKey.MatchString(key) {
			return fmt.Errorf("%q is not an extension", key)
		}
		err = errors.Join(err, redacted(member, 1))
	}
	return err
}

// redacted checks a value within an extension.
func redacted(value any, level int) error {
	var children []any
	switch v := value.(type) {
	case nil:
		return errors.New("null")
	case string:
		return text(0, 2048)(v)
	case []any:
		children = v
	case map[string]any:
		for key, child := range v {
			if forbiddenKey.MatchString(key) {
				return fmt.Errorf("forbidden key %q", key)
			}
			children = append(children, child)
		}
	default:
		return nil
	}
	if len(children) > 100 || level > 8 {
		return errors.New("over 100 members or 8 levels")
	}
	var err error
	for _, child := range children {
		err = errors.Join(err, redacted(child, level+1))
	}
	return err
}
