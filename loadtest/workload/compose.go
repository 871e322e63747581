package workload

import (
	"cmp"
	"path"
	"strconv"
)

const (
	// messageBytes is the mean size of a message in a conversation.
	messageBytes = 2000
	// closingBytes is room for a last message's syntax and all planted text.
	closingBytes = 320
	// schemaShare is the number of body bytes for each tool schema, up to maxSchemas.
	schemaShare = 8000
	maxSchemas  = 24
)

// writeBody writes the request's body, and adds the facts that its text decides.
func (r *request) writeBody(spec Spec) {
	r.body = body{bytes: make([]byte, 0, spec.BodyBytes), personalKinds: map[string]bool{}}
	if spec.Shape == ToolCalls {
		r.writeCall(spec)
	} else {
		r.writeConversation(spec)
	}
	r.facts[personalField] = strconv.FormatBool(len(r.body.personalKinds) > 0)
}

func (r *request) writeCall(spec Spec) {
	const end = `"}}}`
	b := &r.body
	b.raw(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{`, r.serial, r.tool)
	for _, a := range r.arguments {
		b.raw(`%q:`, a.name)
		switch {
		case a.name == path.Base(LimitPath):
			b.editable(a.value, CapLimit, strconv.Itoa(LimitCap))
		case a.bare:
			b.text(a.value)
		default:
			b.raw(`%q`, a.value)
		}
		b.raw(`,`)
	}
	b.raw(`"note":"`)
	r.writeText(spec.Text, r.IntN(spec.BodyBytes/2))
	r.plant()
	r.writeText(spec.Text, spec.BodyBytes-len(end))
	b.raw(end)
}

func (r *request) writeConversation(spec Spec) {
	b := &r.body
	b.asciiOnly = spec.Text != CJK && r.oneIn(4)
	b.raw(`{"model":"large-3","max_tokens":4096,"stream":true,"metadata":{"turn":%d},"tools":[`, r.serial)
	for i := range min(spec.BodyBytes/schemaShare, maxSchemas) {
		r.writeSchema(i)
	}
	b.raw(`],"messages":[`)
	last := spec.BodyBytes - closingBytes
	plantAt, planted := r.IntN(spec.BodyBytes), false
	for i := 0; !planted || len(b.bytes) < last; i++ {
		end := r.openMessage(i, spec.Text)
		size := 200 + r.IntN(2*messageBytes-400)
		if spec.Text == Base64 {
			size *= 30
		}
		r.writeText(spec.Text, min(len(b.bytes)+size, last))
		if !planted && len(b.bytes) >= min(plantAt, last) {
			r.plant()
			planted = true
		}
		b.raw("%s", end)
	}
	b.raw(`]}`)
}

func (r *request) writeSchema(i int) {
	if i > 0 {
		r.body.raw(`,`)
	}
	r.body.raw("%s", r.fill(`{"name":"$v_$n","description":"Use this to $w16.","input_schema":{"type":"object",`+
		`"properties":{"$n_id":{"type":"string","description":"The $w7"},"limit":{"type":"integer","maximum":1$d2},`+
		`"tags":{"type":"array","items":{"type":"string","enum":["$v","$n"]}}},"required":["limit"]}}`))
}

// openMessage writes a message up to its text, and returns what must follow that.
func (r *request) openMessage(i int, text Text) (end string) {
	if i > 0 {
		r.body.raw(`,`)
	}
	role := [...]string{"user", "assistant"}[i%2]
	switch {
	case text == Base64:
		r.body.raw(`{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"`)
		return `"}}]}`
	case role == "user" && r.oneIn(2):
		r.body.raw(`{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":"`, r.fill("call_$a24"))
	default:
		r.body.raw(`{"role":%q,"content":[{"type":"text","text":"`, role)
	}
	return `"}]}`
}

// writeText fills the open string until the body is size bytes long.
func (r *request) writeText(text Text, size int) {
	const hitBytes = 80 // more than a few words and any personal sample
	if text == ProseAndCode {
		text = r.pick(Prose, Code)
	}
	b := &r.body
	if text == DenseHits {
		for len(b.bytes)+hitBytes <= size {
			b.text(r.fill("$w3"))
			r.plantPersonal()
		}
	} else {
		r.writeWhileItFits(phrases[text], size)
	}
	r.writeWhileItFits([]string{cmp.Or(paddings[text], "$w ")}, size)
	r.writeWhileItFits([]string{" "}, size)
}

func (r *request) writeWhileItFits(templates []string, size int) {
	b := &r.body
	fitted := len(b.bytes)
	for len(b.bytes) <= size {
		fitted = len(b.bytes)
		b.text(r.fill(r.pick(templates...)))
	}
	b.bytes = b.bytes[:fitted]
}

// plant writes the secret and the personal data that the request should hold.
func (r *request) plant() {
	if r.secret.Kind != "" {
		// After an escaped line break, a pattern that opens with \b matches only
		// the resolved text.
		r.body.text(r.pick(" (try ", " (try\n") + r.fill(r.secret.sample) + " next) ")
	}
	if r.facts[personalField] == "true" {
		r.plantPersonal()
	}
}

// plantPersonal fences its sample with ASCII, so that the span to redact is the
// same as sent and resolved, and for every reading of \b.
func (r *request) plantPersonal() {
	detector := r.pick(personalDetectors...)
	r.body.personalKinds[detector.Kind] = true
	r.body.text(" (")
	r.body.editable(r.fill(detector.sample), Redact, RedactedText)
	r.body.text(") ")
}
