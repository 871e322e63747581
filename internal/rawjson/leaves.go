package rawjson

import "iter"

// Leaf is where a string or number stands in a text.
type Leaf struct {
	Start, End int
	Kind       Kind
	IsKey      bool
}

// Leaves yields every key, string and number of well-formed text, in order.
func Leaves(text string) iter.Seq[Leaf] {
	return func(yield func(Leaf) bool) {
		for i := 0; 0 <= i && i < len(text); {
			kind := kindByFirstByte[text[i]]
			if kind != String && kind != Number {
				i++
				continue
			}
			leaf := Leaf{Start: i, End: skipValue(text, i, 0), Kind: kind}
			if leaf.End < 0 {
				return
			}
			i = skipSpace(text, leaf.End)
			leaf.IsKey = i < len(text) && text[i] == ':'
			if !yield(leaf) {
				return
			}
		}
	}
}
