package yamldoc

import (
	"encoding/json/jsontext"
	"fmt"
	"strconv"
)

// JSON reads any value as compact JSON. Keys keep their order, and a number
// keeps its spelling where JSON allows it.
func (n Node) JSON() Field[jsontext.Value] {
	return Read(n, func(n Node) jsontext.Value { return n.appendJSON(nil) })
}

func (n Node) appendJSON(out []byte) []byte {
	switch n.Type() {
	case Null:
		return append(out, "null"...)
	case Bool:
		return strconv.AppendBool(out, n.Bool().Value)
	case Number:
		return n.appendNumber(out)
	case Sequence:
		out = append(out, '[')
		for i, item := range List(n, func(item Node) Node { return item }).Value {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendJSON(out)
		}
		return append(out, ']')
	case Map:
		out = append(out, '{')
		start := len(out)
		for key, value := range n.Mapping().All() {
			if len(out) > start {
				out = append(out, ',')
			}
			out = value.appendJSON(append(n.appendString(out, key), ':'))
		}
		return append(out, '}')
	default:
		return n.appendString(out, n.Text().Value)
	}
}

func (n Node) appendString(out []byte, text string) []byte {
	out, err := jsontext.AppendQuote(out, text)
	if err != nil {
		n.Report(n.name+" is not valid Unicode", "remove the escape that names no character")
	}
	return out
}

func (n Node) appendNumber(out []byte) []byte {
	text := n.yaml.Value
	if jsontext.Value(text).IsValid() {
		return append(out, text...)
	}
	exact, ok := exactNumber(text)
	if !ok {
		n.Report(fmt.Sprintf("JSON cannot hold the number %.80s", text), "quote it to send it as a string")
		return out
	}
	decimals, _ := exact.FloatPrec()
	return append(out, exact.FloatString(decimals)...)
}
