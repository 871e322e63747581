package audit

import (
	"encoding/json/v2"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/audit/audittest"
)

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

var (
	megabyte  = strings.Repeat("é\x00a", 1<<18)
	fragments = []string{
		"sk-", "task-", "s k-", "ghp_", "ghx_", "ghr_", "xoxb-", "xoxr-", "AKIA", "ASIA", "Bearer ", "bASIC ", "-----BEGIN ", " Private KEY-----",
		"abcdefghijklmno", "ABCDEFGHIJ01234", "abcdefghijklmnop.", "abcdefghijklmnop.", "abcd", "a", "Z", "7",
		".", ".", "_", "-", "/", "=", "@", " ", "%20", `\n`, `\u0020`, `"`, "\n", "\x00", "\x7f", "\xff", "\xe2\x82", "é", "\u2028", "😀",
	}
)

// hostile joins pieces of credentials and of awkward text, at times past a limit.
func hostile(rng *rand.Rand) string {
	if rng.IntN(200) == 0 {
		return megabyte
	}
	var text strings.Builder
	for range rng.IntN(8) {
		repeats := 1
		if rng.IntN(40) == 0 {
			repeats = pick(rng, 127, 159, 256, 511, 1023, 2048)
		}
		text.WriteString(strings.Repeat(pick(rng, fragments...), repeats))
	}
	return text.String()
}

func written(t *testing.T, write func(*encoder)) (value string) {
	t.Helper()
	var e encoder
	write(&e)
	if err := json.Unmarshal(e.buf, &value); err != nil {
		t.Fatalf("%v in %s", err, e.buf)
	}
	return value
}

var (
	notID      = regexp.MustCompile(`[^A-Za-z0-9._:@/+=-]+`)
	notSegment = regexp.MustCompile(`[^a-z0-9_]+`)
)

func plainID(value string) string {
	value = strings.TrimLeft(notID.ReplaceAllString(value, ""), "._:@/+=-")
	return value[:min(len(value), 512)]
}

func plainDotted(value string) string {
	var kept []string
	for segment := range strings.SplitSeq(value, ".") {
		if segment = notSegment.ReplaceAllString(segment, ""); segment != "" && segment[0] >= 'a' {
			kept = append(kept, segment)
		}
	}
	value = strings.Join(kept, ".")
	return strings.TrimRight(value[:min(len(value), 160)], ".")
}

func plainLabel(value string) string {
	chars := []rune(strings.ToValidUTF8(value, "\ufffd"))
	return string(chars[:min(len(chars), 256)])
}

// checkCoercion compares each profile with the plain way of applying it.
func checkCoercion(t *testing.T, value string) {
	t.Helper()
	examined := value[:min(len(value), maxExamined)]
	secret := audittest.LooksLikeCredential(examined)
	for _, c := range []struct {
		name, want, empty string
		write             func(*encoder)
	}{
		{"id", plainID(examined), unspecified, func(e *encoder) { e.identifier("", value, idProfile) }},
		{"dotted", plainDotted(examined), unspecified, func(e *encoder) { e.dotted("", Dotted{Name: value}) }},
		{"label", plainLabel(examined), "", func(e *encoder) { e.text("", value, labelLimit) }},
	} {
		if secret || audittest.LooksLikeCredential(c.want) {
			c.want = masked
		} else if c.want == "" {
			c.want = c.empty
		}
		if got := written(t, c.write); got != c.want {
			t.Fatalf("%s of %.300q = %q, want %q", c.name, value, got, c.want)
		}
	}
}

func TestCoercionAgreesWithThePlainWay(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for range 4000 {
		checkCoercion(t, hostile(rng))
	}
}

func FuzzCoercion(f *testing.F) {
	for _, fragment := range fragments {
		f.Add(fragment + "ABCDEFGHIJKLMNOPQRST")
	}
	f.Fuzz(checkCoercion)
}

func TestCluesLeaveRoomForTheClasses(t *testing.T) {
	if (clueEnds|clueEnds<<1)&classes != 0 {
		t.Errorf("clues reach bit pattern %b", clueEnds)
	}
}

func TestDottedNames(t *testing.T) {
	for name, want := range map[string]string{
		"ListFiles":                      "tool.istiles",
		"3d_render":                      "tool",
		"a..b.":                          "tool.a.b",
		strings.Repeat("a", 154) + ".b":  "tool." + strings.Repeat("a", 154),
		"AKIA" + strings.Repeat("A", 16): "tool.masked",
	} {
		if got := written(t, func(e *encoder) { e.dotted("", Dotted{"tool", name}) }); got != want {
			t.Errorf("%q gave %q, want %q", name, got, want)
		}
	}
}

func TestLongMessageIsCutBetweenCharacters(t *testing.T) {
	for message, want := range map[string]string{
		strings.Repeat("é", 512): strings.Repeat("é", 512),
		strings.Repeat("é", 513): strings.Repeat("é", 510) + "…",
		strings.Repeat("a", 1e6): strings.Repeat("a", 1021) + "…",
	} {
		if got := written(t, func(e *encoder) { e.text("", message, messageLimit) }); got != want {
			t.Errorf("%d bytes gave %q", len(message), got)
		}
	}
}

func TestCredentialIsMaskedInItsOwnField(t *testing.T) {
	run := strings.Repeat("A", 16)
	for path, secret := range map[string]bool{
		"helpdesk-api.corp.example.org":     false,
		"/task-management/projects":         false,
		"sk-" + run[1:]:                     false,
		"basic needs of a sandbox":          false,
		run + "." + run + "." + run[1:]:     false,
		"sk-" + run:                         true,
		"/sk-a b/sk-" + run:                 true,
		"/key%3Dsk-" + run:                  true,
		`line\nsk-` + run:                   true,
		"xghp_" + run + "1234":              true,
		"xoxb-" + run + "1234":              true,
		"/ASIA" + run:                       true,
		" BEARER " + run + "\n":             true,
		"/a/" + run + "." + run + "." + run: true,
		"-----BEGIN RSA PRIVATE KEY-----":   true,
		// The limit would cut this key short of being recognised.
		strings.Repeat("/", 2030) + "sk-" + run: true,
	} {
		r := typical()
		r.Path = path
		record, want := encode(t, r), path
		if secret {
			want = masked
		}
		if got := record.Get("extensions.x_sluice.path"); got != want {
			t.Errorf("path %q recorded as %q", path, got)
		}
		expect(t, record, map[string]string{"verb": `"tool.repo_read"`, "session_id": `"box-12"`, "extensions.x_sluice.tool": `"repo_read"`})
	}
}
