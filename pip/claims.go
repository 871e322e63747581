package pip

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
)

// The rules that every provider's claims must keep.
const (
	maxClaimNumber   = 1<<53 - 1
	maxClaimDepth    = 16
	maxClaimKeyBytes = 128
	maxEvidenceRunes = 128
)

var (
	errNull     = errors.New("a claim holds null")
	errFloat    = errors.New("a claim holds a floating-point number")
	errRange    = errors.New("a claim holds a number beyond 2^53 - 1")
	errDepth    = errors.New("a claim is nested more than 16 deep")
	errKey      = errors.New(`a claim has a key that is empty, over 128 bytes or starts with "__"`)
	errMeta     = errors.New("a claim is named _meta")
	errEvidence = errors.New("the evidence reference is over 128 characters or holds a control character")
)

// addClaim converts one top-level claim.
func (a *answer) addClaim(name string, value rawjson.Value) error {
	switch {
	case name == metaName:
		return errMeta
	case !validClaimKey(name):
		return errKey
	}
	converted, err := toCedar(value, 1)
	a.claims[name] = eval.FromCedar(converted)
	a.claimBytes += len(name) + convertedSize(string(value))
	return err
}

// convertedSize estimates the memory of converted JSON, which for many small values
// is far more than their text. Punctuation within strings only makes it err upwards.
func convertedSize(text string) int {
	const perValue, perMap = 64, 384
	return len(text) + perValue*(1+strings.Count(text, ",")) + perMap*(strings.Count(text, "{")+strings.Count(text, "["))
}

func validClaimKey(key string) bool {
	return key != "" && len(key) <= maxClaimKeyBytes && !strings.HasPrefix(key, "__")
}

func validEvidence(ref string) bool {
	return utf8.RuneCountInString(ref) <= maxEvidenceRunes && !strings.ContainsFunc(ref, unicode.IsControl)
}

func toCedar(value rawjson.Value, depth int) (types.Value, error) {
	if depth > maxClaimDepth {
		return nil, errDepth
	}
	switch value.Kind() {
	case rawjson.Bool:
		return types.Boolean(value == "true"), nil
	case rawjson.String:
		return types.String(textOf(value)), nil
	case rawjson.Number:
		return toLong(string(value))
	case rawjson.Array:
		return toSet(value, depth)
	case rawjson.Object:
		return toRecord(value, depth)
	}
	return nil, errNull
}

func toLong(number string) (types.Value, error) {
	if strings.ContainsAny(number, ".eE") {
		return nil, errFloat
	}
	n, err := strconv.ParseInt(number, 10, 64)
	if err != nil || n > maxClaimNumber || n < -maxClaimNumber {
		return nil, errRange
	}
	return types.Long(n), nil
}

func toSet(array rawjson.Value, depth int) (types.Value, error) {
	var set []types.Value
	for _, element := range elements(array) {
		converted, err := toCedar(element, depth+1)
		if err != nil {
			return nil, err
		}
		set = append(set, converted)
	}
	return types.NewSet(set...), nil
}

func toRecord(object rawjson.Value, depth int) (types.Value, error) {
	record := types.RecordMap{}
	for key, member := range members(object) {
		if !validClaimKey(key) {
			return nil, errKey
		}
		converted, err := toCedar(member, depth+1)
		if err != nil {
			return nil, err
		}
		record[types.String(key)] = converted
	}
	return types.NewRecord(record), nil
}
