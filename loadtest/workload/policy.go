package workload

import (
	"slices"
	"strconv"
	"strings"
)

// Policy is what a workload's bundle means, apart from how Cedar spells it.
// It can be rendered for another engine.
type Policy struct {
	// Secrets and Personal are the detectors behind the annotations
	// secret_detected and secret_kind, and personal_detected and personal_kind.
	// A kind is that of the first detector in the list that matches.
	Secrets, Personal []Detector
	// Rules are in bundle order.
	Rules []Rule
}

// Rule is one PolicyRule.
type Rule struct {
	Name string
	// Control rules grant no tool calls.
	Control    bool
	Statements []Statement

	// tools are the tools that the rule governs. No other rule names them, and
	// the rule's own name holds the write tool's alone.
	tools toolNames
	// host is the host that the rule governs, with others under its domain.
	host string
}

type toolNames struct{ get, list, write string }

// Statement fires on a call to one of its Tools, or on any request if it has
// none, when all its Tests hold. No request of the workload makes one err.
type Statement struct {
	ID     string
	Forbid bool
	Tools  []string
	Tests  []Test
	// Effect is what a permit does to the request, if anything.
	Effect Effect
	// ReportsSecret gives a forbid the finding "secret", labelled secret_kind.
	ReportsSecret bool
}

// Effect names a PolicyEffect.
type Effect string

// The effects of every workload.
const (
	// Redact replaces personal data with [RedactedText] and adds the finding
	// "pii", labelled personal_kind.
	Redact Effect = "redact-personal"
	// CapLimit replaces the value at [LimitPath] with [LimitCap].
	CapLimit Effect = "cap-limit"
	// Stamp sets the header [StampHeader] to [StampValue].
	Stamp Effect = "stamp-partner"
)

// What the effects write, and where.
const (
	RedactedText = "[hidden]"
	LimitPath    = "/params/arguments/limit"
	LimitCap     = 100
	StampHeader  = "x-openshell-middleware-route"
	StampValue   = "partner"
)

// Op is how a [Test] examines its field.
type Op int

const (
	// OneOf holds if the string equals one of the Values.
	OneOf Op = iota
	// HasPrefix holds if the string starts with Values[0].
	HasPrefix
	// HasSuffix holds if the string ends with Values[0].
	HasSuffix
	// AtMost holds if the number does not exceed the Limit.
	AtMost
	// IsTrue holds if the boolean is true.
	IsTrue
)

// Test is one condition of a statement.
type Test struct {
	// Field is a path under Cedar's context, such as "args.title_len".
	Field  string
	Op     Op
	Values []string
	Limit  int
	// Negated inverts the Op.
	Negated bool
	// Optional marks an argument that callers may leave out. The test then
	// fails, negated or not.
	Optional bool

	// holds and fails are templates for a value that gives that outcome.
	holds, fails string
}

// The fields that tests read, apart from arguments.
const (
	hostField     = "target_host"
	methodField   = "target_method"
	pathField     = "target_path"
	queryField    = "request.query"
	portField     = "request.port"
	secretField   = "annotations.secret_detected"
	personalField = "annotations.personal_detected"
)

// facts are a request's fields as text. An absent field has no entry.
type facts map[string]string

func (s Statement) covers(tool string) bool {
	return len(s.Tools) == 0 || slices.Contains(s.Tools, tool)
}

func (s Statement) fires(tool string, f facts) bool {
	return s.covers(tool) && !slices.ContainsFunc(s.Tests, func(t Test) bool { return !t.passes(f) })
}

func (t Test) passes(f facts) bool {
	value, present := f[t.Field]
	return present && t.compare(value) != t.Negated
}

func (t Test) compare(value string) bool {
	switch t.Op {
	case OneOf:
		return slices.Contains(t.Values, value)
	case HasPrefix:
		return strings.HasPrefix(value, t.Values[0])
	case HasSuffix:
		return strings.HasSuffix(value, t.Values[0])
	case AtMost:
		number, err := strconv.Atoi(value)
		return err == nil && number <= t.Limit
	default:
		return value == "true"
	}
}
