package cases

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"
)

// JSON is the text of one JSON value.
type JSON string

// UnmarshalYAML writes a YAML value as compact JSON, keeping the order of its
// keys and the digits of its numbers.
func (j *JSON) UnmarshalYAML(node *yaml.Node) error {
	// The library refuses aliases that loop or multiply, which writeJSON would follow.
	if err := node.Load(new(any)); err != nil {
		return err
	}
	var text strings.Builder
	if err := writeJSON(jsontext.NewEncoder(&text), node); err != nil {
		return err
	}
	*j = JSON(strings.TrimSuffix(text.String(), "\n"))
	return nil
}

func writeJSON(out *jsontext.Encoder, node *yaml.Node) error {
	switch node.Kind {
	case yaml.AliasNode:
		return writeJSON(out, node.Alias)
	case yaml.MappingNode:
		return writeContainer(out, node, jsontext.BeginObject, jsontext.EndObject)
	case yaml.SequenceNode:
		return writeContainer(out, node, jsontext.BeginArray, jsontext.EndArray)
	default:
		return writeScalar(out, node)
	}
}

func writeContainer(out *jsontext.Encoder, node *yaml.Node, begin, end jsontext.Token) error {
	if err := out.WriteToken(begin); err != nil {
		return err
	}
	for _, child := range node.Content {
		if err := writeJSON(out, child); err != nil {
			return err
		}
	}
	return out.WriteToken(end)
}

func writeScalar(out *jsontext.Encoder, node *yaml.Node) error {
	container, written := out.StackIndex(out.StackDepth())
	isKey := container == jsontext.KindBeginObject && written%2 == 0
	switch tag := node.ShortTag(); {
	case isKey && tag == "!!merge":
		return errors.New("a merge key (<<) has no place in the order of keys: write the keys out")
	case isKey, tag == "!!str", tag == "!!timestamp", tag == "!!merge":
		return out.WriteToken(jsontext.String(node.Value))
	case jsontext.Value(node.Value).IsValid():
		return out.WriteValue(jsontext.Value(node.Value))
	}
	var value any // what YAML spells and JSON does not, such as 0x1F or ~
	if err := node.Load(&value); err != nil {
		return err
	}
	return json.MarshalEncode(out, value)
}

// canonical returns text that is the same for equal values. Integers keep all
// their digits, so that two long ids do not pass for one.
func (j JSON) canonical() ([]byte, error) {
	value := jsontext.Value(j)
	err := value.Canonicalize(jsontext.CanonicalizeRawInts(false))
	return value, err
}
