package desk

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/approval"
	"github.com/sluice/sluice/internal/body"
	"github.com/sluice/sluice/pipeline"
)

// maxReviewedBody leaves room for a call's envelope around the largest arguments.
const maxReviewedBody = approval.MaxPayload + 64<<10

// question returns what a person is asked about a request. All that they are shown
// identifies the request, and none of it points into the call's memory.
func question(request *pipeline.Request, decision *pipeline.Decision) (q *approval.Request, err error) {
	run := request.Run
	q = &approval.Request{
		RunID:     fmt.Sprintf("%q %q %q %d %q", request.SandboxID, run.Namespace, run.Agent, run.Version, run.Act),
		Namespace: strings.Clone(cmp.Or(run.Namespace, request.Workspace)),
		Workspace: strings.Clone(cmp.Or(request.Workspace, run.Namespace)),
		Run:       strings.Clone(request.SandboxID), Sandbox: strings.Clone(request.SandboxName),
		Act: strings.Clone(run.Act), Server: decision.Server,
	}
	if run.Agent != "" {
		q.Agent = fmt.Sprintf("%s@%d", run.Agent, run.Version)
	}
	for _, needed := range decision.Approvals {
		q.Needs = append(q.Needs, approval.Need(needed))
	}
	if request.Direct != nil {
		return q, askDirect(q, request.Direct)
	}
	return q, askEgress(q, request, decision)
}

func askDirect(q *approval.Request, direct *pipeline.Direct) (err error) {
	q.Act, q.Agent = strings.Clone(direct.Subject), strings.Clone(direct.AgentType)
	q.Tool, q.Method, q.URL = strings.Clone(direct.Class), strings.Clone(direct.Verb), strings.Clone(direct.ResourceID)
	arguments := map[string]string{}
	for _, argument := range direct.Arguments {
		arguments[argument.Name] = argument.Value
	}
	q.Payload, err = json.Marshal(arguments, json.Deterministic(true))
	return err
}

func askEgress(q *approval.Request, request *pipeline.Request, decision *pipeline.Decision) error {
	if decision.Host != "" {
		q.Method, q.URL = strings.Clone(decision.Method), urlOf(request, decision.Host)
	}
	var (
		format  body.Format
		decoded body.Body
	)
	for _, header := range request.Headers {
		format.AddHeader(header.Name, header.Value)
	}
	defer decoded.Reset()
	// The pipeline has read this body, so only its size can be at fault.
	if len(request.Body) > maxReviewedBody || decoded.Read(request.Body, format, maxReviewedBody) != nil {
		return approval.ErrTooLarge
	}
	if decision.IsCall && isOnlyACall(decoded.Text) {
		q.Tool, q.Payload = strings.Clone(decision.Tool), []byte(decision.Arguments)
	} else {
		q.Payload = []byte(decoded.Bytes)
	}
	return nil
}

// isOnlyACall keeps a body for some other API from hiding behind a harmless call.
func isOnlyACall(text string) bool {
	var envelope struct {
		Version jsontext.Value `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Method  jsontext.Value `json:"method"`
		Params  jsontext.Value `json:"params"`
	}
	return json.Unmarshal([]byte(text), &envelope, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true)) == nil
}

// urlOf keeps the path as sent, which is what the receiver will read.
func urlOf(request *pipeline.Request, host string) string {
	scheme := cmp.Or(request.Scheme, "https")
	if usual := map[string]uint32{"http": 80, "ws": 80, "https": 443, "wss": 443}; request.Port != 0 && request.Port != usual[scheme] {
		host = net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(int(request.Port)))
	}
	url := scheme + "://" + host + request.Path
	if request.Query != "" {
		url += "?" + request.Query
	}
	return url
}
