package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// A package may import those in its own layer and in later ones.
var layers = []string{"e2e", "cmd", "demo", "loadtest", "author", "server", "govern", "pipeline", "pip", "compile", "index", "internal", "examples"}

func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/sluice/sluice/"
	layerOf := func(path string) int {
		top, _, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
		return slices.Index(layers, top)
	}
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		if layerOf(paths[0]) < 0 {
			t.Errorf("%s is in no layer", paths[0])
		}
		// The example providers are programs, as a user would write them.
		isExample := strings.HasPrefix(paths[0], module+"examples/")
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && layerOf(imported) < layerOf(paths[0]) && !isExample {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}
