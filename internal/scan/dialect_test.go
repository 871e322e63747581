package scan

import (
	"slices"
	"testing"
)

// found returns the text of each span of the set's first pattern.
func found(t *testing.T, set *Set, text string, view View) (pieces []string) {
	t.Helper()
	spans, err := set.Spans(new(Scratch), nil, text, view, []int32{0})
	if err != nil {
		t.Fatal(err)
	}
	for _, span := range spans {
		pieces = append(pieces, text[span.Start:span.End])
	}
	return pieces
}

// Each case is a pattern, a text, and then the non-empty matches.
func checkCases(t *testing.T, view View, cases [][]string) {
	t.Helper()
	for _, c := range cases {
		if got := found(t, mustSet(t, c[0]), c[1], view); !slices.Equal(got, c[2:]) {
			t.Errorf("%#q in %q: found %q, want %q", c[0], c[1], got, c[2:])
		}
	}
}

func TestPerlClassesAndCase(t *testing.T) {
	checkCases(t, Plain, [][]string{
		{`\d+`, "12 ٣٤ ² ５", "12", "٣٤", "５"},
		{`(?-u)\d+`, "12 ٣٤", "12"},
		{`\w+`, "naïve e\u0301‿中 ²", "naïve", "e\u0301‿中"},
		{`\s`, "\v\u0085\u3000\u200b", "\v", "\u0085", "\u3000"},
		{`(?i)ks`, "KS \u212aſ", "KS", "\u212aſ"},
		{`(?i-u)ks`, "KS \u212aſ", "KS"},
		{`(?i)ß`, "ss ẞ", "ẞ"},
		{`(?i)i`, "İıI", "I"},
		{`(?i)[^k]`, "kK\u212ax", "x"},
		{`(?i)\P{Lu}`, "aA1", "1"},
		{`(a(?i)b|c)d`, "aBd Cd CD Abd", "aBd", "Cd"},
	})
}

func TestBracketsAndEscapes(t *testing.T) {
	checkCases(t, Plain, [][]string{
		{`[a-f&&[^c]]+`, "abcdg", "ab", "d"},
		{`[\w--\d]+`, "a1b", "a", "b"},
		{`[a-c~~b-d]`, "abcd", "a", "d"},
		{`[^a-c--b&&a-b]`, "abc", "b", "c"},
		{`(?i)[a-c--B]`, "abBC", "a", "C"},
		{`[]a-]+`, "]a-b", "]a-"},
		{`[[:upper:][:^ascii:]]+`, "aBÉé", "BÉé"},
		{`[[:nope:]]+`, "a:open", ":open"},
		{`\x41\u00e9\U0001F600\x{4e2d}`, "Aé😀中", "Aé😀中"},
		{`\a\v\-\_\#\ \/`, "\a\v-_# /", "\a\v-_# /"},
		{`\pL\p{Greek}\p{Is_upper-case letter }`, "aβC", "aβC"},
		{`\p{sc=Han}\p{gc!=L}\P{gc:Nd}`, "中1a 中11", "中1a"},
		{`\p{Alphabetic}\p{White_Space}\p{Any}`, "Ⅷ x", "Ⅷ x"},
		{"(?x) a \\  [b c]+ # note\n d {2}", "a bcdd", "a bcdd"},
		{`(?P<one>a)(?<two>b)}]`, "ab}]", "ab}]"},
	})
}

func TestAssertions(t *testing.T) {
	checkCases(t, Plain, [][]string{
		{`\b\d\b`, "é1 2 3中 4_", "2"},
		{`(?-u:\b)\d`, "é1 a2", "1"},
		{`\B\d`, "é1 2", "1"},
		{`\<.|.\>`, "abc d-", "a", "c", "d"},
		{`\b{start}.|.\b{end}`, "abc d-", "a", "c", "d"},
		{`\b{start-half}[-+]`, "a- +", "+"},
		{`[-+]\b{end-half}`, "-a+ ", "+"},
		{`\b{2}a`, "ba a", "a"},
		{`^.|.$`, "ab\ncd\n", "a"},
		{`(?m)^.|.$`, "abc\r\nde", "a", "\r", "d", "e"},
		{`(?m)\A.|.\z`, "ab\ncd", "a", "d"},
		{`(?mR)^.|.$`, "abc\r\ndef\rg", "a", "c", "d", "f", "g"},
		{`(?mR)\r$|\r^`, "\r\n"},
		{`(?s).+`, "a\nb", "a\nb"},
	})
}

func TestPreference(t *testing.T) {
	checkCases(t, Plain, [][]string{
		{`a|ab`, "ab", "a"},
		{`ab|a`, "ab", "ab"},
		{`a+?`, "aa", "a", "a"},
		{`(?U)a+|b+?`, "aabb", "a", "a", "bb"},
		{`a*`, "baab", "aa"},
		{`|a`, "aa"},
		{`(?:|a)*`, "aa"},
		{`(?:a|)*`, "aa", "aa"},
		{`a{2}{2}`, "aaaaa", "aaaa"},
		{`a{2,3}b`, "aaaaab", "aaab"},
	})
}

func TestInvalidUTF8(t *testing.T) {
	checkCases(t, Plain, [][]string{
		{`\x{fffd}`, "\xf0\x9f\x98a\xe4\xb8", "\xf0\x9f\x98", "\xe4\xb8"},
		{`.`, "\xed\xa0\xc0\x80", "\xed", "\xa0", "\xc0", "\x80"},
		{`\ba\b`, "\xffa\xc3", "a"},
		{`a`, "\xc1\xa1"},
	})
}

func TestEscapesResolved(t *testing.T) {
	checkCases(t, JSON, [][]string{
		{`key`, `\u006bey k\u0065\u0079 \\u006bey`, `\u006bey`, `k\u0065\u0079`},
		{`\b\d{3}\b`, `a\n123\u0020 \\n456`, `123`},
		{`\\n`, `a\nb`, `\n`},
		{`"a/b"`, `\"a\/b\"`, `\"a\/b\"`},
		{`<.>`, `<\ud83d\ude00> <\ud83d\ud83d>`, `<\ud83d\ude00>`},
		{`😀`, `\uD83D\ude00 \ud83d\ud83d\ude00`, `\uD83D\ude00`, `\ud83d\ude00`},
		{`\x{fffd}`, `\ude00\ud83d \ud83d\ude00`, `\ude00`, `\ud83d`},
		{`\\xa\\u12 `, `\x\u0061\u12 `, `\x\u0061\u12 `},
		{`\w+`, `a\u0062 c\nd`, `a`, `a\u0062`, `u0062`, `c`, `nd`, `d`},
	})
	checkCases(t, Plain, [][]string{{`key`, `\u006bey`}})
}
