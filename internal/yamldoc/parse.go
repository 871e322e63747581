// Package yamldoc reads YAML strictly and remembers where everything was.
//
// [Documents] yields each document of a file as a [Node]. A reader walks it
// with [Node.Fields], [Node.Text], [Enum], [List] and the like. None of these
// stops at a mistake: each adds a [Problem] and returns a [Field] marked as
// faulty, so that one pass finds everything that is wrong.
//
// Plain scalars are typed by YAML 1.2's core schema as Rust's serde_yaml reads
// it: yes, on, dates and digits with a leading zero are strings.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"go.yaml.in/yaml/v4"
)

// MaxDepth bounds the nesting of a document, with its aliases followed.
const MaxDepth = 128

// Aliases may add to a file this many times its size, up to a ceiling. Each
// node that they repeat counts as its text plus a fixed overhead.
const (
	aliasFactor  = 256
	aliasCeiling = 64 << 20
	nodeOverhead = 16
)

// file is what the nodes of one file share.
type file struct {
	name        string
	data        []byte
	problems    *Problems
	aliasBudget int
	lines       func() []string
}

// Documents yields the root of each document in data that is not empty. The
// nodes report to problems, under the given file name. Where the rest of the
// file cannot be read, the last node yielded is [Node.Unreadable].
func Documents(name string, data []byte, problems *Problems) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		f := &file{
			name:        name,
			data:        data,
			problems:    problems,
			aliasBudget: min(aliasFactor*len(data), aliasCeiling),
			lines:       lazyLines(data),
		}
		loader, err := yaml.NewLoader(bytes.NewReader(data))
		for err == nil {
			var document yaml.Node
			if err = loader.Load(&document); err != nil {
				break
			}
			if !f.withinBounds(document.Content[0], nil, 1) {
				yield(f.unreadable())
				return
			}
			if root := f.node(document.Content[0], "the document"); root.Given() && !yield(root) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			f.reportSyntax(err)
			yield(f.unreadable())
		}
	}
}

func (f *file) unreadable() Node {
	return Node{file: f, at: Position{File: f.name}, reported: true}
}

func (f *file) position(n *yaml.Node) Position {
	return Position{File: f.name, Line: n.Line, Column: n.Column}
}

// withinBounds walks n as a reader would, so that no reader can be led deeper
// or further than the limits. alias is the outermost alias followed so far.
func (f *file) withinBounds(n, alias *yaml.Node, depth int) bool {
	if n.Kind == yaml.AliasNode {
		if alias == nil {
			alias = n
		}
		n = n.Alias
	}
	if depth > MaxDepth {
		f.problems.Add(f.position(n), fmt.Sprintf("nested more than %d levels deep", MaxDepth),
			"flatten the value, and check that no alias refers to a value that contains it")
		return false
	}
	if alias != nil {
		if f.aliasBudget -= nodeOverhead + len(n.Value); f.aliasBudget < 0 {
			f.problems.Add(f.position(alias), "aliases expand to far more than the size of the file",
				"use fewer aliases, and check that none refers to a value that contains it")
			return false
		}
	}
	for _, child := range n.Content {
		if !f.withinBounds(child, alias, depth+1) {
			return false
		}
	}
	return true
}
