package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const gatePrefix = "BenchmarkGate"

var gateFunction = regexp.MustCompile(`(?m)^func (` + gatePrefix + `\w*)\(`)

// benchmark is one gated function, built.
type benchmark struct {
	function, binary, dir string
}

// suite holds one tree's benchmarks, by package and function.
type suite map[string]benchmark

// buildBase builds the benchmarks of a commit under scratch. A base that has
// none to offer gives an empty suite.
func buildBase(ctx context.Context, root, revision, scratch string) (suite, error) {
	if revision == "" {
		var err error
		if revision, err = defaultBase(ctx, root); revision == "" {
			return nil, err
		}
	}
	commit, err := output(ctx, root, "git", "rev-parse", "--verify", "--short", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("%q is not a commit: %w", revision, err)
	}
	log.Printf("comparing with %s (%s)", revision, commit)
	tree := filepath.Join(scratch, "tree")
	if err := export(ctx, root, commit, tree); err != nil {
		return nil, err
	}
	built, err := build(ctx, tree, scratch)
	if err != nil {
		// The commit that mends a broken build must be able to pass.
		log.Printf("the base does not build, and is passed over: %v", err)
	}
	return built, nil
}

// defaultBase returns the commit before the latest change, or "" if there is none.
func defaultBase(ctx context.Context, root string) (string, error) {
	changes, err := output(ctx, root, "git", "status", "--porcelain")
	if err != nil {
		return "", err
	}
	if changes != "" {
		return "HEAD", nil
	}
	parent, err := output(ctx, root, "git", "rev-list", "--max-count=1", "--skip=1", "HEAD")
	if err != nil {
		return "", err
	}
	if parent == "" {
		log.Print("this clone has only one commit, so there is nothing to compare with")
		return "", nil
	}
	return "HEAD~1", nil
}

func export(ctx context.Context, root, commit, tree string) error {
	if err := os.MkdirAll(tree, 0o755); err != nil {
		return err
	}
	if _, err := output(ctx, root, "git", "archive", "--output", tree+".tar", commit); err != nil {
		return err
	}
	_, err := output(ctx, tree, "tar", "-xf", tree+".tar")
	return err
}

// build compiles, into binDir, each package of the tree that has gated benchmarks.
func build(ctx context.Context, tree, binDir string) (suite, error) {
	listing, err := output(ctx, tree, "go", "list", "-e", "-f", "{{.ImportPath}} {{.Dir}}", "./...")
	if err != nil {
		return nil, err
	}
	built := suite{}
	for line := range strings.Lines(listing) {
		pkg, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		functions, err := gateFunctions(dir)
		if err != nil {
			return nil, err
		}
		if len(functions) == 0 {
			continue
		}
		binary := filepath.Join(binDir, pkg+".test")
		if _, err := output(ctx, dir, "go", "test", "-c", "-vet=off", "-o", binary); err != nil {
			return nil, err
		}
		for _, function := range functions {
			built[pkg+"."+function] = benchmark{function, binary, dir}
		}
	}
	return built, nil
}

// gateFunctions reads the names from the source, to spare building the tests of
// every other package.
func gateFunctions(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var functions []string
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		source, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		for _, match := range gateFunction.FindAllSubmatch(source, -1) {
			functions = append(functions, string(match[1]))
		}
	}
	return functions, nil
}

// output runs a command in dir and returns what it printed.
func output(ctx context.Context, dir, name string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(bytes.TrimSpace(stdout)), nil
}
