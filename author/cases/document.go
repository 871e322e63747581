package cases

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// document is a case file as written.
type document struct {
	Bundle   string   `yaml:"bundle"`
	Defaults defaults `yaml:"defaults"`
	Cases    []entry  `yaml:"cases"`
}

type defaults struct {
	URL    string `yaml:"url"`
	Config JSON   `yaml:"config"`
}

type entry struct {
	Name    string  `yaml:"name"`
	Request request `yaml:"request"`
	Want    *want   `yaml:"want"`
	line    int
}

type request struct {
	URL      string  `yaml:"url"`
	Method   string  `yaml:"method"`
	Headers  headers `yaml:"headers"`
	Config   JSON    `yaml:"config"`
	Call     JSON    `yaml:"call"`
	Body     *string `yaml:"body"`
	BodyFile string  `yaml:"body_file"`
}

type want struct {
	Decision   Decision `yaml:"decision"`
	ReasonCode string   `yaml:"reason_code"`
	Reason     string   `yaml:"reason"`
	Body       *string  `yaml:"body"`
	BodyJSON   JSON     `yaml:"body_json"`
	Headers    []string `yaml:"headers"`
	Findings   []string `yaml:"findings"`
}

// UnmarshalYAML notes where the case begins.
func (e *entry) UnmarshalYAML(node *yaml.Node) error {
	type testCase entry
	e.line = node.Line
	return node.Load((*testCase)(e), yaml.WithKnownFields())
}

// headers is a mapping whose order matters. A list of values repeats its header.
type headers []Header

func (h *headers) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return errors.New("headers must map names to values, as in {content-type: text/plain}")
	}
	for pair := range slices.Chunk(node.Content, 2) {
		values := []*yaml.Node{pair[1]}
		if pair[1].Kind == yaml.SequenceNode {
			values = pair[1].Content
		}
		for _, value := range values {
			header := Header{Name: pair[0].Value}
			if err := value.Load(&header.Value); err != nil {
				return err
			}
			*h = append(*h, header)
		}
	}
	return nil
}

func (e *entry) build(fallback defaults, from source) (Case, error) {
	c := Case{Name: cmp.Or(e.Name, fmt.Sprintf("the case at line %d", e.line))}
	var err error
	if c.Request, err = e.Request.build(fallback, from); err != nil {
		return c, err
	}
	c.Want, err = e.Want.build()
	return c, err
}

func (r *request) build(fallback defaults, from source) (Request, error) {
	body, err := r.body(from)
	if err != nil {
		return Request{}, err
	}
	built := Request{
		URL:     cmp.Or(r.URL, fallback.URL, DefaultURL),
		Method:  r.Method,
		Headers: r.Headers,
		Config:  cmp.Or(r.Config, fallback.Config),
		Body:    body,
	}
	built.Method = built.method()
	// A bad URL or config is best reported now, while its line is known.
	_, err = built.Evaluation("", "")
	return built, err
}

func (r *request) body(from source) ([]byte, error) {
	switch call, text, file := r.Call != "", r.Body != nil, r.BodyFile != ""; {
	case call && text, call && file, text && file:
		return nil, errors.New("a request takes only one of call, body and body_file")
	case call && !strings.HasPrefix(string(r.Call), "{"):
		return nil, errors.New("call must be a mapping, as in {name: TOOL, arguments: {KEY: VALUE}}")
	case call:
		return []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":` + r.Call + `}`), nil
	case text:
		return []byte(*r.Body), nil
	case file:
		return from.read(from.resolve(r.BodyFile))
	}
	return nil, nil
}

func (w *want) build() (Want, error) {
	switch {
	case w == nil:
		return Want{}, errors.New("the case checks nothing: give it a want, such as {decision: allow}")
	case w.Decision != "" && w.Decision != Allow && w.Decision != Deny:
		return Want{}, fmt.Errorf("decision must be allow or deny, not %q", w.Decision)
	case w.Body != nil && w.BodyJSON != "":
		return Want{}, errors.New("a want takes only one of body and body_json")
	}
	built := Want{
		Decision: w.Decision, ReasonCode: w.ReasonCode, Reason: w.Reason,
		BodyJSON: w.BodyJSON, Headers: w.Headers, Findings: w.Findings,
	}
	if w.Body != nil {
		built.Body = []byte(*w.Body)
	}
	return built, nil
}
