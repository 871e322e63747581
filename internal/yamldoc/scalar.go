package yamldoc

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Type is the kind of value that a node holds, worded for messages.
type Type string

// The types of a node. An absent node is Null.
const (
	Null        Type = "null"
	Bool        Type = "a boolean"
	Number      Type = "a number"
	String      Type = "a string"
	Sequence    Type = "a list"
	Map         Type = "a mapping"
	Unsupported Type = "a tagged value"
)

// maxNumberBytes keeps exact arithmetic on a number cheap.
const maxNumberBytes = 512

var (
	numberSyntax = regexp.MustCompile(`^(?:[-+]?(?:0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|\.(?:inf|Inf|INF))|\.(?:nan|NaN|NAN))$`)
	zeroPadded   = regexp.MustCompile(`^[-+]?0[0-9]+$`)
	standardTags = map[string]Type{"!!null": Null, "!!bool": Bool, "!!int": Number, "!!float": Number, "!!seq": Sequence, "!!map": Map}
)

// Type returns the kind of value that n holds. The library's own answer is
// not used, since it keeps YAML 1.1's dates, octals and 1_000.
func (n Node) Type() Type {
	if n.yaml == nil {
		return Null
	}
	tagged := n.yaml.Style&yaml.TaggedStyle != 0
	var implied Type
	switch {
	case n.yaml.Kind == yaml.MappingNode:
		implied = Map
	case n.yaml.Kind == yaml.SequenceNode:
		implied = Sequence
	case n.yaml.Tag == "!", tagged && n.yaml.Tag == "!!str", !tagged && n.yaml.Style != 0:
		return String
	default:
		implied = plainType(n.yaml.Value)
	}
	if tagged && standardTags[n.yaml.Tag] != implied {
		return Unsupported
	}
	return implied
}

func plainType(text string) Type {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return Bool
	}
	if strings.ContainsAny(text[:1], "+-.0123456789") && numberSyntax.MatchString(text) && !zeroPadded.MatchString(text) {
		return Number
	}
	return String
}

// Bool reads true or false.
func (n Node) Bool() Field[bool] {
	return Read(n, func(n Node) bool {
		if n.Type() != Bool {
			n.mismatch("a boolean", "write true or false, without quotes")
			return false
		}
		return strings.EqualFold(n.yaml.Value, "true")
	})
}

// Int reads a whole number from low to high. 3.0 and 1e3 are whole.
func Int[T int64 | uint64](n Node, low, high T) Field[T] {
	return Read(n, func(n Node) T {
		if n.Type() != Number {
			n.mismatch("a whole number", "write digits alone, without quotes, separators or leading zeros")
			return 0
		}
		exact, ok := exactNumber(n.yaml.Value)
		if ok && !exact.IsInt() {
			n.Report(fmt.Sprintf("%s must be a whole number, not the fraction %.80s", n.name, n.yaml.Value),
				"count in a smaller unit, such as cents, or quote it where a string will do")
			return 0
		}
		if ok {
			// A value that T cannot hold does not survive the round trip.
			whole, value := exact.Num(), T(exact.Num().Uint64())
			if whole.Sign() < 0 {
				value = T(whole.Int64())
			}
			if low <= value && value <= high && fmt.Sprint(value) == whole.String() {
				return value
			}
		}
		n.Report(fmt.Sprintf("%s is out of range: %.80s", n.name, n.yaml.Value), fmt.Sprintf("use a whole number from %d to %d", low, high))
		return 0
	})
}

// exactNumber returns the value of text, a Number, unless it is not finite or
// is too long, too large or too small to work with.
func exactNumber(text string) (*big.Rat, bool) {
	if len(text) > maxNumberBytes {
		return nil, false
	}
	if !strings.ContainsAny(text, "xob") {
		rounded, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsInf(rounded, 0) {
			return nil, false
		}
		if rounded == 0 {
			digits, _, _ := strings.Cut(strings.ToLower(text), "e")
			return new(big.Rat), !strings.ContainsAny(digits, "123456789")
		}
	}
	return new(big.Rat).SetString(text)
}
