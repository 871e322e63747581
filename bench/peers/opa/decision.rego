# The part of the policy that is the same for every workload. The generated
# part adds the detectors, the constants, and one indexed rule for each statement.
package egress

decision := denial(first.label, first.reports_secret) if {
	[_, first] := min(forbids)
} else := denial(why_ungranted, false) if {
	input.parsed_body.method == "tools/call"
	not granted
} else := {"decision": 1, "body": rewritten, "headers": headers, "findings": findings}

denial(reason, reports_secret) := {
	"decision": 2,
	"reason_code": "policy_denied",
	"reason": reason,
	"findings": [{"type": "secret", "label": secret_kind} | reports_secret],
}

why_ungranted := sprintf("%s: conditions not met for %s", [rule_naming[tool], tool]) if {
	tool := input.parsed_body.params.name
} else := sprintf("no grant for %s", [input.parsed_body.params.name])

# A pattern may match the text as sent, or with its escapes resolved.
matches(pattern) if regex.match(pattern, input.body)

matches(pattern) if regex.match(pattern, resolved)

resolved := concat(",", [text | walk(input.parsed_body, [_, text]); is_string(text)]) if contains(input.body, `\`)

secret_detected if secret_kind

personal_detected if personal_kind

patched := json.marshal(json.patch(input.parsed_body, [cap_limit])) if "cap-limit" in effects

rewritten := redacted(patched) if {
	"redact-personal" in effects
} else := redacted(input.body) if {
	"redact-personal" in effects
} else := patched if {
	true
} else := ""

redacted(text) := regex.replace(text, personal_pattern, redacted_text)

headers := [stamp | "stamp-partner" in effects]

findings := [{"type": "pii", "label": personal_kind} | "redact-personal" in effects]
