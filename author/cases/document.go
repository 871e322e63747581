package cases

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/internal/yamldoc"
)

// readDocument adds one YAML document's cases to the file.
func (s source) readDocument(root yamldoc.Node, file *File) {
	top := root.Fields("bundle", "defaults", "cases")
	if bundle := top.Get("bundle").Text(); bundle.OK() && bundle.Value != "" {
		file.Bundle = s.resolve(bundle.Value)
	}
	defaults := top.Get("defaults").Fields("url", "config")
	fallback := Request{URL: cmp.Or(defaults.Get("url").Text().Value, DefaultURL), Config: JSON(defaults.Get("config").JSON().Value)}
	file.Cases = append(file.Cases, yamldoc.List(top.Require("cases"), func(n yamldoc.Node) Case {
		entry := n.Fields("name", "request", "want")
		return Case{
			Name:    entry.Get("name").Text().Or(fmt.Sprint("the case at line ", n.Position().Line)).Value,
			Request: s.readRequest(entry.Get("request"), fallback),
			Want:    readWant(entry.Require("want")),
		}
	}).Value...)
}

func (s source) readRequest(n yamldoc.Node, fallback Request) Request {
	m := n.Fields("url", "method", "headers", "config", "call", "body", "body_file")
	request := Request{
		URL:    cmp.Or(m.Get("url").Text().Value, fallback.URL),
		Method: m.Get("method").Text().Value,
		Config: cmp.Or(JSON(m.Get("config").JSON().Value), fallback.Config),
		Body:   s.readBody(n, m),
	}
	request.Method = request.method()
	for name, value := range m.Get("headers").Mapping().All() {
		if value.Type() != yamldoc.Sequence {
			request.Headers = append(request.Headers, Header{name, value.Text().Value})
			continue
		}
		for _, line := range texts(value) {
			request.Headers = append(request.Headers, Header{name, line})
		}
	}
	// A bad URL or config is best reported now, while its line is known.
	if _, err := request.Evaluation("", ""); err != nil && !m.Faulty() {
		n.Report(err.Error(), `a request reads {url: "https://HOST/PATH", config: {namespace: NAME}}`)
	}
	return request
}

func (s source) readBody(request yamldoc.Node, m *yamldoc.Mapping) []byte {
	switch call, text, file := m.Get("call"), m.Get("body"), m.Get("body_file"); {
	case call.Given() && text.Given(), call.Given() && file.Given(), text.Given() && file.Given():
		request.Report("a request takes only one of call, body and body_file", "keep one, and make another case of the other")
	case call.Given() && call.Type() != yamldoc.Map:
		call.Report("call must be a mapping", "write {name: TOOL, arguments: {KEY: VALUE}}")
	case call.Given():
		return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":%s}`, call.JSON().Value)
	case text.Given():
		return []byte(text.Text().Value)
	case file.Given():
		body, err := s.read(s.resolve(file.Text().Value))
		if err != nil {
			file.Report(err.Error(), "the path is relative to the case file")
		}
		return body
	}
	return nil
}

func readWant(n yamldoc.Node) Want {
	m := n.Fields("decision", "reason_code", "reason", "body", "body_json", "headers", "findings")
	want := Want{
		Decision:   yamldoc.Enum(m.Get("decision"), Allow, Deny).Value,
		ReasonCode: m.Get("reason_code").Text().Value,
		Reason:     m.Get("reason").Text().Value,
		BodyJSON:   JSON(m.Get("body_json").JSON().Value),
		Headers:    texts(m.Get("headers")),
		Findings:   texts(m.Get("findings")),
	}
	if body := m.Get("body").Text(); body.Given && want.BodyJSON != "" {
		n.Report("a want takes only one of body and body_json", "body compares bytes, and body_json compares values")
	} else if body.Given {
		want.Body = []byte(body.Value)
	}
	return want
}

// texts returns nil for a list that is not given, and never for one that is.
func texts(n yamldoc.Node) []string {
	list := yamldoc.List(n, func(item yamldoc.Node) string { return item.Text().Value })
	if list.Given && list.Value == nil {
		return []string{}
	}
	return list.Value
}
