package cases

import "encoding/json/jsontext"

// JSON is the text of one JSON value.
type JSON string

// canonical returns text that is the same for equal values. Integers keep all
// their digits, so that two long ids do not pass for one.
func (j JSON) canonical() ([]byte, error) {
	value := jsontext.Value(j)
	err := value.Canonicalize(jsontext.CanonicalizeRawInts(false))
	return value, err
}
