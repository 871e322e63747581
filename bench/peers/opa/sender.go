package opa

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"uuid"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/loadtest"
)

// input is a request as OPA's Envoy plugin would present it, with the body both
// as text and parsed.
type input struct {
	Host    string `json:"target_host"`
	Method  string `json:"target_method"`
	Path    string `json:"target_path"`
	Request struct {
		Query string `json:"query"`
		Port  uint32 `json:"port"`
	} `json:"request"`
	Body       string         `json:"body"`
	ParsedBody jsontext.Value `json:"parsed_body"`
}

// Dialer returns a dialer for the OPA server at addr, which sends the given
// cases. Their bodies must be uncompressed JSON.
func Dialer(addr string, all []cases.Case) (loadtest.Dialer, error) {
	inputs := make([][]byte, len(all))
	for i, c := range all {
		var err error
		if inputs[i], err = encodeInput(&c.Request); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	return func(_ context.Context, sandboxID string) (loadtest.Sender, error) {
		transport := &http.Transport{MaxIdleConnsPerHost: loadtest.MaxInFlight, DisableCompression: true}
		return &sender{transport, "http://" + addr + "/v1/data/egress/decision", sandboxID, inputs}, nil
	}, nil
}

func encodeInput(request *cases.Request) ([]byte, error) {
	if jsontext.Value(request.Body).Kind() != '{' {
		return nil, errors.New("OPA can be sent only uncompressed JSON")
	}
	evaluation, err := request.Evaluation("", "")
	if err != nil {
		return nil, err
	}
	target := evaluation.Target
	in := input{Host: target.Host, Method: target.Method, Path: target.Path, Body: string(request.Body), ParsedBody: request.Body}
	in.Request.Query, in.Request.Port = target.Query, target.Port
	return json.Marshal(in)
}

type sender struct {
	transport      *http.Transport
	url, sandboxID string
	inputs         [][]byte
}

func (s *sender) Send(ctx context.Context, index int, read func(*middlewarev1.HttpRequestResult)) error {
	// The ids go in front of the prepared members, in place of their opening brace.
	head := fmt.Sprintf(`{"input":{"request_id":"%s","sandbox_id":%q,`, uuid.NewV4(), s.sandboxID)
	members := s.inputs[index][1:]
	query := io.MultiReader(strings.NewReader(head), bytes.NewReader(members), strings.NewReader("}"))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, query)
	if err != nil {
		return err
	}
	request.ContentLength = int64(len(head) + len(members) + 1)
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("OPA answered %s", response.Status)
	}
	var answer struct {
		Result decision `json:"result"`
	}
	if err := json.UnmarshalRead(response.Body, &answer); err != nil {
		return err
	}
	read(answer.Result.wire())
	return nil
}

func (s *sender) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}

// decision is the value of data.egress.decision.
type decision struct {
	Decision   middlewarev1.Decision       `json:"decision"`
	ReasonCode string                      `json:"reason_code"`
	Reason     string                      `json:"reason"`
	Body       string                      `json:"body"`
	Headers    []*middlewarev1.WriteHeader `json:"headers"`
	Findings   []*middlewarev1.Finding     `json:"findings"`
}

func (d decision) wire() *middlewarev1.HttpRequestResult {
	result := &middlewarev1.HttpRequestResult{
		Decision: d.Decision, ReasonCode: d.ReasonCode, Reason: d.Reason,
		Body: []byte(d.Body), HasBody: d.Body != "", Findings: d.Findings,
	}
	for _, header := range d.Headers {
		header.OnExisting = middlewarev1.ExistingHeaderAction_EXISTING_HEADER_ACTION_OVERWRITE
		write := &middlewarev1.HeaderMutation_Write{Write: header}
		result.HeaderMutations = append(result.HeaderMutations, &middlewarev1.HeaderMutation{Operation: write})
	}
	return result
}
