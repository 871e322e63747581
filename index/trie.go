package index

import (
	"bytes"

	"github.com/sluice/sluice/internal/eval"
)

// trie is a radix tree of prefixes or of suffixes. A nil trie is empty.
type trie struct {
	// text is what a string must go on with to pass this point.
	text     string
	node     *node
	leads    []byte // the first byte of each child's text
	children []*trie
}

// direction is the end from which a trie reads strings.
type direction bool

const (
	fromStart direction = false
	fromEnd   direction = true
)

func (d direction) at(s string, i int) byte {
	if d == fromEnd {
		return s[len(s)-1-i]
	}
	return s[i]
}

func (d direction) cut(s string, n int) (head, rest string) {
	if d == fromEnd {
		return s[len(s)-n:], s[:len(s)-n]
	}
	return s[:n], s[n:]
}

// with returns the trie with text leading to n.
func (t *trie) with(text string, n *node, d direction) *trie {
	if t == nil {
		return &trie{text: text, node: n}
	}
	shared := 0
	for shared < min(len(text), len(t.text)) && d.at(text, shared) == d.at(t.text, shared) {
		shared++
	}
	if head, tail := d.cut(t.text, shared); tail != "" {
		t.text = tail
		t = &trie{text: head, leads: []byte{d.at(tail, 0)}, children: []*trie{t}}
	}
	_, rest := d.cut(text, shared)
	if rest == "" {
		t.node = n
		return t
	}
	i := bytes.IndexByte(t.leads, d.at(rest, 0))
	if i < 0 {
		i, t.leads, t.children = len(t.leads), append(t.leads, d.at(rest, 0)), append(t.children, nil)
	}
	t.children[i] = t.children[i].with(rest, n, d)
	return t
}

// collect searches the subtree of every text that s starts or ends with.
func (t *trie) collect(found []Candidate, env *eval.Env, s string, d direction) []Candidate {
	for t != nil && len(t.text) <= len(s) {
		head, rest := d.cut(s, len(t.text))
		if head != t.text {
			break
		}
		if found = t.node.collect(found, env); rest == "" {
			break
		}
		i := bytes.IndexByte(t.leads, d.at(rest, 0))
		if i < 0 {
			break
		}
		t, s = t.children[i], rest
	}
	return found
}
