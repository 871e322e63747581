package scan

import (
	"encoding/base64"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// commonDetectors are the kind that most bundles have. The last four find personal data.
var commonDetectors = []string{
	`sk-[A-Za-z0-9_-]{16,}`,
	`ghp_[A-Za-z0-9]{36}`,
	`-----BEGIN.*PRIVATE KEY-----`,
	`eyJ[A-Za-z0-9_-]{10,}\.eyJ`,
	`AKIA[0-9A-Z]{16}`,
	`\bACME-KEY-[0-9A-F]{8}\b`,
	`(?i)vault/[a-z]+/root`,
	`(?i)password\s*[:=]\s*"[^"]{8,}"`,
	`[a-zA-Z0-9._%+\-]+@[a-zA-Z0-9.\-]+\.[a-zA-Z]{2,}`,
	`\b\d{3}-\d{2}-\d{4}\b`,
	`\b(?:\d[ \-]?){13,16}\b`,
	`\(\d{3}\) \d{3}-\d{4}\b`,
}

var personalData = []int32{8, 9, 10, 11}

const (
	digits       = "0123456789"
	lowerCase    = "abcdefghijklmnopqrstuvwxyz"
	upperCase    = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumeric = digits + lowerCase + upperCase
)

// detectors returns the common ones, and made-up vendors' tokens and settings up to count.
func detectors(count int) []string {
	g, exprs := newGenerator(7), append([]string(nil), commonDetectors...)
	keywords := strings.Fields("token secret client access api auth session private signing webhook")
	for len(exprs) < count {
		vendor, length := g.run(lowerCase, 3+g.IntN(4)), 20+g.IntN(45)
		switch g.IntN(8) {
		case 0:
			exprs = append(exprs, fmt.Sprintf(`(?i)[\w.-]{0,50}?%s[ \t\w.-]{0,20}[\s'"]{0,3}(?:=|:=|=>|:)[\s'"]{0,5}[a-z0-9]{%d}\b`, vendor, length))
		case 1:
			exprs = append(exprs, fmt.Sprintf(`(?i)%s[_-]?%s\s*[:=]\s*['"]?[a-f0-9]{%d}`, pick(g, keywords), pick(g, keywords), length))
		case 2:
			exprs = append(exprs, fmt.Sprintf(`\b%s[A-Z0-9]{%d}\b`, strings.ToUpper(vendor), length))
		case 3:
			exprs = append(exprs, fmt.Sprintf(`\b%s_(?:live|test)_[\w-]{%d,%d}`, vendor, length, 2*length))
		default:
			exprs = append(exprs, fmt.Sprintf(`%s%s[A-Za-z0-9]{%d}`, vendor, g.run("_-", 1), length))
		}
	}
	return exprs
}

func mustSet(tb testing.TB, exprs ...string) *Set {
	tb.Helper()
	patterns := make([]*Pattern, len(exprs))
	for i, expr := range exprs {
		var err error
		if patterns[i], err = Parse(expr); err != nil {
			tb.Fatalf("Parse(%#q): %v", expr, err)
		}
	}
	return NewSet(patterns)
}

func (g generator) run(letters string, length int) string {
	run := make([]byte, length)
	for i := range run {
		run[i] = letters[g.IntN(len(letters))]
	}
	return string(run)
}

// fill returns a JSON request of about size bytes, whose content is made of pieces.
func fill(size int, piece func() string) string {
	var b strings.Builder
	b.WriteString(`{"model":"large","messages":[{"role":"user","content":"`)
	for b.Len() < size {
		b.WriteString(piece())
	}
	return b.String() + `"}]}`
}

// proseLines returns lines of real comments and code, escaped for JSON, that the common detectors pass.
func proseLines(tb testing.TB) (lines []string) {
	tb.Helper()
	set, sc := mustSet(tb, commonDetectors...), new(Scratch)
	for _, dir := range []string{"net/http", "go/types", "runtime", "os", "database/sql", "text/template"} {
		files, _ := filepath.Glob(filepath.Join(build.Default.GOROOT, "src", dir, "*.go"))
		for _, file := range files {
			source, err := os.ReadFile(file)
			if err != nil {
				tb.Fatal(err)
			}
			for line := range strings.Lines(string(source)) {
				quoted := strconv.Quote(strings.ReplaceAll(line, "\t", "  "))
				if line = quoted[1 : len(quoted)-1]; set.Match(sc, nil, line, JSON) == nil {
					lines = append(lines, line)
				}
			}
		}
	}
	if len(lines) == 0 {
		tb.Fatal("found no Go source to use as text")
	}
	return lines
}

func (g generator) nearMiss() string {
	return pick(g, []string{
		"ghp_" + g.run(alphanumeric, 35),
		"AKIA" + g.run(digits+upperCase, 15),
		"sk-" + g.run(alphanumeric, 15),
		"eyJ" + g.run(alphanumeric, 30) + ".ey",
		"ACME-KEY-" + g.run("0123456789ABCDEF", 7+2*g.IntN(2)),
		g.run(digits, 12+5*g.IntN(2)),
		g.run(digits, 3) + "-" + g.run(digits, 2) + "-" + g.run(digits, 3+2*g.IntN(2)),
		g.run(lowerCase, 6) + "@" + g.run(lowerCase, 8),
		"-----BEGIN PUBLIC KEY-----",
	}) + pick(g, []string{", ", `;\n`, " or "})
}

func (g generator) personalDatum() string {
	return pick(g, []string{
		g.run(lowerCase, 6) + "@" + g.run(lowerCase, 8) + ".com",
		g.run(digits, 3) + "-" + g.run(digits, 2) + "-" + g.run(digits, 4),
		g.run(digits, 4) + " " + g.run(digits, 4) + " " + g.run(digits, 4) + " " + g.run(digits, 4),
		"(" + g.run(digits, 3) + ") " + g.run(digits, 3) + "-" + g.run(digits, 4),
	})
}

func (g generator) cjk() rune {
	switch g.IntN(10) {
	case 0:
		return pick(g, []rune("，。、「」！？"))
	case 1, 2:
		return 'ぁ' + g.Int32N(80)
	}
	return '一' + g.Int32N(20000)
}

func (g generator) base64() string {
	chunk := make([]byte, 300)
	for i := range chunk {
		chunk[i] = byte(g.Uint32())
	}
	return base64.StdEncoding.EncodeToString(chunk)
}
