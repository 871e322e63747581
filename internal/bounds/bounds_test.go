package bounds

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/body"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/rawjson/jsontest"
)

// tree decodes the next value the plain way, leaving out nulls and what the bounds hide.
func tree(t *testing.T, dec *json.Decoder, level int, bounded bool) any {
	token, err := dec.Token()
	if err != nil {
		t.Fatal(err)
	}
	switch token := token.(type) {
	case json.Number:
		if _, isLong := rawjson.Value(token).Int(); !isLong {
			return string(token)
		}
	case string:
		if runes := []rune(token); bounded && len(runes) > maxCharacters {
			return string(runes[:maxCharacters])
		}
	case json.Delim:
		items := []any{token}
		for dec.More() {
			key := json.Token("")
			if token == '{' {
				key, _ = dec.Token()
			}
			item := tree(t, dec, level+1, bounded)
			if item != nil && (!bounded || len(items) <= maxItems && !strings.HasPrefix(key.(string), "__")) {
				items = append(items, [2]any{key, item})
			}
		}
		if _, _ = dec.Token(); bounded && level > maxLevels {
			return nil
		}
		return items
	}
	return token
}

func TestShapesEqualPlainDecoding(t *testing.T) {
	decode := func(text rawjson.Value, bounded bool) any {
		dec := json.NewDecoder(strings.NewReader(string(text)))
		dec.UseNumber()
		return tree(t, dec, 1, bounded)
	}
	g := jsontest.New(1)
	g.Keys = []string{"a", "b", "_c", "__d", "e__"}
	hidden := 0
	for range 2000 {
		long := g.Quote(strings.Repeat(g.Pick("x", "😀", "\n"), maxCharacters-1+g.IntN(3)))
		many := "[" + strings.Repeat(g.Value(0)+",null,", maxItems-2+g.IntN(3)) + "1]"
		depth := g.IntN(maxLevels + 1)
		deep := strings.Repeat("[", depth) + g.Value(1) + strings.Repeat("]", depth)
		object := rawjson.Value(fmt.Sprintf(`{"x":%s, "y":%s}`, g.Pick(long, many, deep, deep, "0"), g.Pick(g.Object(2), "0.5")))
		bounded, hid := Bounded(object)
		if !reflect.DeepEqual(decode(bounded, false), decode(object, true)) || !reflect.DeepEqual(decode(Whole(object), false), decode(object, false)) ||
			hid == reflect.DeepEqual(decode(object, true), decode(object, false)) || strings.Contains(string(Whole(object)), ":0.5") {
			t.Fatalf("%.300s gives %.300s, hid %v", object, bounded, hid)
		}
		if hid {
			hidden++
		}
	}
	if hidden < 200 || hidden > 1800 {
		t.Errorf("%d of 2000 had something hidden", hidden)
	}
}

func TestFlatArgumentsNeedNoShaping(t *testing.T) {
	g, flat := jsontest.New(2), 0
	for range 2000 {
		var arguments []body.Argument
		var members []string
		for i := range []int{1, 2, maxItems, maxItems + 1}[g.IntN(4)] {
			name, value := fmt.Sprint("k", i), "1"
			if i == 0 {
				name = g.Pick("a", "_b", "c__", "__d")
				value = g.Pick(g.Value(1), g.Value(0), "0.5", g.Quote(strings.Repeat("x", maxCharacters-3+g.IntN(6))))
			}
			arguments, members = append(arguments, body.Argument{Name: name, Value: rawjson.Value(value)}), append(members, g.Quote(name)+":"+value)
		}
		if !AreFlat(arguments) {
			continue
		}
		flat++
		object := rawjson.Value("{" + strings.Join(members, ",") + "}")
		if bounded, hid := Bounded(object); hid || bounded != object {
			t.Fatalf("%.300s is called flat, but becomes %.300s", object, bounded)
		}
	}
	if flat < 100 {
		t.Errorf("only %d of 2000 were flat", flat)
	}
}
