package bundle_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/compile/bundle"
)

// tree writes files under a new directory. Text that starts with "-> " makes a link.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			must(t, os.Symlink(target, name))
		} else {
			write(t, name, text)
		}
	}
	return dir
}

func write(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.WriteFile(name, []byte(text), 0o600))
}

func ruleNames(b *bundle.Bundle) string {
	var names []string
	for _, r := range b.Rules {
		names = append(names, r.Name)
	}
	return strings.Join(names, " ")
}

func openUnsigned(t *testing.T, files map[string]string) *bundle.Bundle {
	t.Helper()
	b, err := bundle.Open(tree(t, files), nil, time.Now())
	must(t, err)
	return b
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestWhichFilesAreReadAndInWhatOrder(t *testing.T) {
	same(t, "rules", ruleNames(openUnsigned(t, map[string]string{
		"b.yml": rule("c"), "a/z.yaml": rule("b"), "a.yaml": "---\n" + rule("a"), "c.YAML": rule("d"), "empty.yaml": "",
		"m.yaml":       "kind: PolicyBundle\n---\nschema: YamlSigilSignature.v1alpha1\n",
		"x.cases.yaml": "[", ".git/x.yaml": "[", "a/.old/x.yaml": "[", "notes.txt": "[",
	})), "a b c d")
}

func TestConfigMapLayout(t *testing.T) {
	same(t, "rules", ruleNames(openUnsigned(t, map[string]string{
		"..2027_01_01/a.yaml": rule("a"), "..2027_01_01/rules/b.yaml": rule("b"),
		"..data": "-> ..2027_01_01", "a.yaml": "-> ..data/a.yaml", "rules": "-> ..data/rules",
	})), "a b")
}

func TestUnreadableDirectories(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"in/a.yaml: cannot read: path escapes": {"in/a.yaml": "-> ../a.yaml", "a.yaml": rule("a")},
		"in/dir: cannot read: path escapes":    {"in/dir": "-> ../out", "out/a.yaml": rule("a")},
		"in/rules: cannot read: no such file":  {"in/rules": "-> gone", "in/a.yaml": rule("a")},
		"links to a folder that contains it":   {"in/a/loop": "-> ..", "in/a.yaml": rule("a")},
		"holds no policy documents":            {"in/a.yaml": "# nothing\n", "in/m.yaml": "kind: PolicyBundle", "in/a.json": rule("a")},
		"open bundle":                          {},
	} {
		_, err := bundle.Open(filepath.Join(tree(t, files), "in"), nil, time.Now())
		failsWith(t, err, want)
	}
}

func TestOversizedFileIsRefused(t *testing.T) {
	dir := tree(t, map[string]string{"a.yaml": ""})
	must(t, os.Truncate(filepath.Join(dir, "a.yaml"), bundle.MaxFileBytes+1))
	_, err := bundle.Open(dir, nil, time.Now())
	failsWith(t, err, "larger than 64 MiB")
}

func TestDirectoryDigestCoversPathsAndContents(t *testing.T) {
	digest := func(files map[string]string) string { return openUnsigned(t, files).ArtifactDigest }
	base := digest(map[string]string{"a.yaml": rule("a")})
	same(t, "with files that are no members", digest(map[string]string{"a.yaml": rule("a"), "m.yaml": "kind: PolicyBundle", "x.md": ""}), base)
	if digest(map[string]string{"b.yaml": rule("a")}) == base || digest(map[string]string{"a.yaml": rule("b")}) == base {
		t.Error("a change kept the digest")
	}
}
