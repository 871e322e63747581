package workload

import (
	"math/rand/v2"
	"strings"
)

// Each part of a workload draws from its own stream, so that changing one
// field of a Spec leaves the unrelated parts as they were.
const (
	policyStream = iota
	cedarStream
	deckStream
	firstRequestStream
)

// dice makes a workload's random choices.
type dice struct{ *rand.Rand }

func newDice(seed uint64, stream int) dice {
	return dice{rand.New(rand.NewPCG(seed, uint64(stream)))}
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) pick[T any](choices ...T) T { return choices[d.IntN(len(choices))] }

// sample returns n distinct choices.
func (d dice) sample[T any](n int, choices []T) []T {
	picked := make([]T, n)
	for i, at := range d.Perm(len(choices))[:n] {
		picked[i] = choices[at]
	}
	return picked
}

// In a template, "$" and a letter stand for a random word or character, and a
// count may follow: "$w3" is three words, "$d4" four digits.
var (
	vocabularies = [128][]string{'w': words, 'n': nouns, 'v': verbs, 'p': people, 'k': cjkWords}
	alphabets    = [128]string{
		'd': digits,
		'f': "abcdef",
		'h': digits + "abcdef",
		'U': digits + capitals,
		'a': digits + capitals + smallLetters,
		// Without z, since megabytes of base64 would now and then spell a Google key.
		'b': digits + capitals + smallLetters[:25] + "+/",
	}
)

const (
	digits       = "0123456789"
	capitals     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	smallLetters = "abcdefghijklmnopqrstuvwxyz"
)

// fill replaces a template's placeholders with random text.
func (d dice) fill(template string) string {
	var out strings.Builder
	for {
		literal, rest, found := strings.Cut(template, "$")
		out.WriteString(literal)
		if !found {
			return out.String()
		}
		class, count := rest[0], 0
		for template = rest[1:]; template != "" && '0' <= template[0] && template[0] <= '9'; template = template[1:] {
			count = count*10 + int(template[0]-'0')
		}
		d.writeClass(&out, class, max(count, 1))
	}
}

func (d dice) writeClass(out *strings.Builder, class byte, count int) {
	if alphabet := alphabets[class]; alphabet != "" {
		for range count {
			out.WriteByte(alphabet[d.IntN(len(alphabet))])
		}
		return
	}
	for i := range count {
		if i > 0 && class != 'k' { // CJK text puts no spaces between words.
			out.WriteByte(' ')
		}
		out.WriteString(d.pick(vocabularies[class]...))
	}
}
