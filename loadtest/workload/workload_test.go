package workload

import (
	"bytes"
	"encoding/json/jsontext"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/sluice/sluice/author/cases"
)

func TestNamedWorkloadsAreValid(t *testing.T) {
	for _, name := range Names() {
		if spec, ok := Named(name); !ok || spec.Validate() != nil {
			t.Errorf("%s: found %v, error %v", name, ok, spec.Validate())
		}
	}
	if _, ok := Named("tiny"); ok {
		t.Error("found a workload that does not exist")
	}
}

func TestValidateNamesEveryBadField(t *testing.T) {
	err := Spec{Statements: 9, Detectors: 201, BodyBytes: MaxBodyBytes + 1, Shape: 7, Text: -1}.Validate()
	for _, field := range []string{"statements", "detectors", "body bytes", "requests", "shape", "text"} {
		if err == nil || !strings.Contains(err.Error(), field+" must be") {
			t.Errorf("no complaint about %s in %v", field, err)
		}
	}
}

func TestTheSeedFixesEverything(t *testing.T) {
	spec := Spec{Seed: 1, Statements: 600, Detectors: 12, BodyBytes: 9000, Requests: 50, Shape: Mixed}
	first, again := New(spec), New(spec)
	spec.Seed++
	other := New(spec)
	if !reflect.DeepEqual(first.Cases(), again.Cases()) || bundleText(t, first) != bundleText(t, again) {
		t.Error("one seed gave two workloads")
	}
	if reflect.DeepEqual(first.Cases(), other.Cases()) || bundleText(t, first) == bundleText(t, other) {
		t.Error("two seeds gave one workload")
	}
}

func TestBundleHasTheStatementsAskedForInManyStyles(t *testing.T) {
	var text string
	for _, statements := range []int{10, 11, 12, 13, 1003} {
		text = bundleText(t, New(Spec{Statements: statements, Detectors: 12, BodyBytes: 600, Requests: 1}))
		if got := strings.Count(text, "@id("); got != statements {
			t.Errorf("%d statements, want %d", got, statements)
		}
	}
	for _, style := range []string{
		"(principal, action == ", "(principal, action in [", "action, resource == ", "when { action ==", " || ",
		"context.data.", "].contains(", `like "*.`, `/*"`, "unless {", "args has ", "(if ",
		"context.annotations.", "_len ", "_num ", "context.request.",
	} {
		if !strings.Contains(text, style) {
			t.Errorf("no statement is written with %q", style)
		}
	}
}

func TestWriteBundleRefusesAUsedDirectory(t *testing.T) {
	spec, _ := Named("small")
	dir := t.TempDir()
	if err := New(spec).WriteBundle(dir); err != nil {
		t.Fatal(err)
	}
	if err := New(spec).WriteBundle(dir); err == nil {
		t.Error("wrote one bundle over another")
	}
}

func TestEverySizeOfBundleHasTheSameMix(t *testing.T) {
	want := map[string]int{
		"allow": 360, "rewritten": 40, "stamped": 20, "forbidden": 30, "secret": 20, "unmet": 20, "no grant": 10,
	}
	for seed, statements := range []int{10, 11, 12, 14, 10_000} {
		got := map[string]int{}
		for _, c := range New(Spec{Seed: uint64(seed), Statements: statements, Detectors: 12, BodyBytes: 600, Requests: 500}).Cases() {
			got[outcome(c.Want)]++
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%d statements gave %v, want %v", statements, got, want)
		}
	}
}

func outcome(w cases.Want) string {
	switch {
	case w.Body != nil:
		return "rewritten"
	case len(w.Headers) > 0:
		return "stamped"
	case w.Decision == cases.Allow:
		return "allow"
	case len(w.Findings) > 0:
		return "secret"
	case strings.Contains(w.Reason, "conditions not met"):
		return "unmet"
	case strings.HasPrefix(w.Reason, "no grant"):
		return "no grant"
	default:
		return "forbidden"
	}
}

func TestBodiesAreDistinctJSONOfTheSizeAskedFor(t *testing.T) {
	for text := ProseAndCode; text <= DenseHits; text++ {
		for _, spec := range []Spec{{BodyBytes: 600}, {BodyBytes: 20_000, Shape: ModelRequests, Gzip: text == Code}} {
			spec.Statements, spec.Detectors, spec.Requests, spec.Text = 50, 200, 50, text
			seen := map[string]bool{}
			for _, c := range New(spec).Cases() {
				body := plainBody(t, c)
				if len(body) > spec.BodyBytes || len(body) < spec.BodyBytes*98/100 {
					t.Errorf("%+v: %s has %d bytes", spec, c.Name, len(body))
				}
				if seen[string(body)] || !jsontext.Value(body).IsValid() {
					t.Errorf("%+v: %s is repeated or not JSON: %s", spec, c.Name, body)
				}
				seen[string(body)] = true
			}
		}
	}
}

// The generator knows what a body holds only by remembering what it planted.
// The regexp package says whether that memory is the truth.
func TestDetectorsMatchWhatWasPlantedAndNothingElse(t *testing.T) {
	for text := ProseAndCode; text <= DenseHits; text++ {
		w := New(Spec{Seed: uint64(text), Statements: 10, Detectors: 12, BodyBytes: 1500, Requests: 50, Text: text, Shape: Shape(text % 2)})
		secrets, personal := compileAll(w.policy.Secrets), compileAll(w.policy.Personal)
		for _, c := range w.Cases() {
			sent := c.Request.Body
			views := [][]byte{sent, stringsOf(t, sent)}
			found := []string{}
			if at := firstMatch(secrets, views); at >= 0 {
				found = []string{"secret:" + w.policy.Secrets[at].Kind}
			} else if at := firstMatch(personal, views); at >= 0 && c.Want.Decision == cases.Allow {
				found = []string{"pii:" + w.policy.Personal[at].Kind}
				checkRedaction(t, c, personal)
			}
			if !slices.Equal(found, c.Want.Findings) {
				t.Errorf("text %d, %s: found %v, expected %v in %s", text, c.Name, found, c.Want.Findings, sent)
			}
		}
	}
}

func checkRedaction(t *testing.T, c cases.Case, personal []*regexp.Regexp) {
	t.Helper()
	redacted := c.Request.Body
	for _, pattern := range personal {
		redacted = pattern.ReplaceAllLiteral(redacted, []byte(RedactedText))
	}
	if !bytes.Equal(redacted, c.Want.Body) && !strings.Contains(c.Name, string(longListing)) {
		t.Errorf("%s: redaction gives %s, expected %s", c.Name, redacted, c.Want.Body)
	}
}

func TestEachSampleMatchesItsOwnDetectorAlone(t *testing.T) {
	all := slices.Concat(secretDetectors(MaxDetectors-len(personalDetectors)), personalDetectors)
	patterns, d := compileAll(all), newDice(1, 0)
	for i, detector := range all {
		sample := d.fill(detector.sample)
		for j, pattern := range patterns {
			if pattern.MatchString(sample) != (i == j) {
				t.Errorf("sample %q of %s: %s matches: %v", sample, detector.Kind, all[j].Kind, i != j)
			}
		}
	}
}

func TestNoTwoPhrasesJoinIntoAMatch(t *testing.T) {
	patterns, d := compileAll(slices.Concat(commonSecretDetectors, personalDetectors)), newDice(1, 0)
	templates := slices.Concat(phrases[Prose], phrases[Code], phrases[CJK], phrases[NearMisses], phrases[Base64])
	for _, first := range templates {
		for _, second := range templates {
			text, sent := d.fill(first+second), body{asciiOnly: d.oneIn(2)}
			sent.text(text)
			if at := firstMatch(patterns, [][]byte{sent.bytes, []byte(text)}); at >= 0 {
				t.Errorf("%s matches %q", patterns[at], text)
			}
		}
	}
}

func compileAll(detectors []Detector) []*regexp.Regexp {
	patterns := make([]*regexp.Regexp, len(detectors))
	for i, detector := range detectors {
		patterns[i] = regexp.MustCompile(detector.Pattern)
	}
	return patterns
}

func firstMatch(patterns []*regexp.Regexp, views [][]byte) int {
	return slices.IndexFunc(patterns, func(p *regexp.Regexp) bool { return slices.ContainsFunc(views, p.Match) })
}

// stringsOf returns the strings in a JSON text, decoded, one to a line.
func stringsOf(t *testing.T, text []byte) []byte {
	t.Helper()
	var lines []byte
	for decoder := jsontext.NewDecoder(bytes.NewReader(text)); decoder.PeekKind() != 0; {
		token, err := decoder.ReadToken()
		if err != nil {
			t.Fatal(err)
		}
		lines = append(append(lines, token.String()...), '\n')
	}
	return lines
}

func plainBody(t *testing.T, c cases.Case) []byte {
	t.Helper()
	if !slices.Contains(c.Request.Headers, cases.Header{Name: "content-encoding", Value: "gzip"}) {
		return c.Request.Body
	}
	reader, err := gzip.NewReader(bytes.NewReader(c.Request.Body))
	if err != nil {
		t.Fatal(err)
	}
	plain, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return plain
}

func bundleText(t *testing.T, w *Workload) string {
	t.Helper()
	dir := t.TempDir()
	if err := w.WriteBundle(dir); err != nil {
		t.Fatal(err)
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var text []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		text = append(text, content...)
	}
	return string(text)
}
