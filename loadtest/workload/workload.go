// Package workload makes seeded bundles and the traffic to go with them.
//
// A [Spec] fixes everything: the same Spec gives the same bundle and the same
// requests, and another seed gives different ones of the same shape. Each
// request carries the answer that it must get, worked out from the generator's
// own model of the policy, so a workload tests a server as well as loading it.
package workload

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// The bounds of a [Spec].
const (
	MinStatements = 10
	MaxStatements = 100_000
	MinDetectors  = 12
	MaxDetectors  = 200
	MinBodyBytes  = 200
	MaxBodyBytes  = 4 << 20
)

// Shape is the form of a request's body.
type Shape int

const (
	// ToolCalls are MCP tools/call requests.
	ToolCalls Shape = iota
	// ModelRequests are conversations sent to a model, with tool schemas.
	ModelRequests
	// Mixed is mostly small tool calls, among model requests of every size up
	// to BodyBytes and every kind of text, some of them compressed.
	Mixed
)

// Text is the kind of text that fills a body.
type Text int

const (
	// ProseAndCode alternates between Prose and Code.
	ProseAndCode Text = iota
	// Prose is English with the numbers, names and punctuation of office writing.
	Prose
	// Code is source text, shell sessions and logs.
	Code
	// CJK is Chinese, Japanese and Korean text.
	CJK
	// Base64 is encoded random bytes, as in an attached image.
	Base64
	// NearMisses is full of text that a detector almost matches.
	NearMisses
	// DenseHits has personal data to redact every few words.
	DenseHits
)

// Spec describes a workload.
type Spec struct {
	Seed uint64
	// Statements is the number of Cedar statements, about five to a rule.
	Statements int
	// Detectors is the number of distinct patterns sought in each body.
	Detectors int
	// BodyBytes is the size that bodies are filled to, before compression. The
	// smallest sizes are passed where a request's fixed parts need more room.
	BodyBytes int
	// Requests is the number of distinct requests.
	Requests int
	Shape    Shape
	Text     Text
	// Gzip sends every body compressed.
	Gzip bool
}

// Validate reports every field that is out of bounds.
func (s Spec) Validate() error {
	return errors.Join(
		within("statements", s.Statements, MinStatements, MaxStatements),
		within("detectors", s.Detectors, MinDetectors, MaxDetectors),
		within("body bytes", s.BodyBytes, MinBodyBytes, MaxBodyBytes),
		within("requests", s.Requests, 1, 1_000_000),
		within("shape", s.Shape, ToolCalls, Mixed),
		within("text", s.Text, ProseAndCode, DenseHits),
	)
}

func within[T ~int](name string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("%s must be from %d to %d, not %d", name, least, most, value)
	}
	return nil
}

var named = map[string]Spec{
	"small":          {Statements: 12, Detectors: 12, BodyBytes: 600, Requests: 5000},
	"wide":           {Statements: 10_000, Detectors: 12, BodyBytes: 600, Requests: 5000},
	"chat":           chatOf(ProseAndCode),
	"huge":           {Statements: 1000, Detectors: 12, BodyBytes: 3 << 20, Requests: 50, Shape: ModelRequests},
	"prose":          chatOf(Prose),
	"code":           chatOf(Code),
	"cjk":            chatOf(CJK),
	"base64":         chatOf(Base64),
	"near-misses":    chatOf(NearMisses),
	"dense":          chatOf(DenseHits),
	"compressed":     {Statements: 1000, Detectors: 12, BodyBytes: 200 << 10, Requests: 100, Shape: ModelRequests, Gzip: true},
	"many-detectors": {Statements: 1000, Detectors: 200, BodyBytes: 200 << 10, Requests: 100, Shape: ModelRequests},
	"mixed":          {Statements: 1000, Detectors: 12, BodyBytes: MaxBodyBytes, Requests: 1000, Shape: Mixed},
}

func chatOf(text Text) Spec {
	return Spec{Statements: 1000, Detectors: 12, BodyBytes: 200 << 10, Requests: 100, Shape: ModelRequests, Text: text}
}

// Names lists the built-in workloads in alphabetical order.
func Names() []string {
	return slices.Sorted(maps.Keys(named))
}

// Named returns a built-in workload's Spec, with a seed of zero.
func Named(name string) (Spec, bool) {
	spec, ok := named[name]
	return spec, ok
}

// Workload is a policy and the requests to send against it.
type Workload struct {
	spec   Spec
	policy Policy
}

// New makes the workload that spec describes. It panics if spec fails
// [Spec.Validate].
func New(spec Spec) *Workload {
	if err := spec.Validate(); err != nil {
		panic("workload: " + err.Error())
	}
	return &Workload{spec: spec, policy: newPolicy(spec)}
}

// Spec returns the Spec that the workload was made from.
func (w *Workload) Spec() Spec { return w.spec }

// Policy returns the model from which the bundle is written and the answers
// are worked out. The caller must not change it.
func (w *Workload) Policy() Policy { return w.policy }
