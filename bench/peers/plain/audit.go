package main

import (
	"encoding/json"
	"io"
	"strings"
	"time"
	"uuid"

	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

type record struct {
	SchemaVersion string                  `json:"schema_version"`
	EventID       uuid.UUID               `json:"event_id"`
	Timestamp     time.Time               `json:"timestamp"`
	EventType     string                  `json:"event_type"`
	CorrelationID string                  `json:"correlation_id"`
	SessionID     string                  `json:"session_id"`
	Host          string                  `json:"host"`
	Verb          string                  `json:"verb"`
	Decision      string                  `json:"decision"`
	DecisionID    uuid.UUID               `json:"decision_id"`
	ReasonCode    string                  `json:"reason_code,omitempty"`
	Reason        string                  `json:"reason,omitempty"`
	Findings      []*middlewarev1.Finding `json:"findings,omitempty"`
}

// writeRecord writes one line, in one write.
func writeRecord(log io.Writer, request *middlewarev1.HttpRequestEvaluation, c *call, result *middlewarev1.HttpRequestResult) error {
	verb := "http." + strings.ToLower(request.GetTarget().GetMethod())
	if c != nil {
		verb = "tool." + c.tool
	}
	return json.NewEncoder(log).Encode(record{
		SchemaVersion: "apf.audit.event.v1",
		EventID:       uuid.NewV4(),
		Timestamp:     time.Now().UTC(),
		EventType:     "authorization",
		CorrelationID: request.GetContext().GetRequestId(),
		SessionID:     request.GetContext().GetSandboxId(),
		Host:          request.GetTarget().GetHost(),
		Verb:          verb,
		Decision:      result.Decision.String(),
		DecisionID:    uuid.NewV4(),
		ReasonCode:    result.ReasonCode,
		Reason:        result.Reason,
		Findings:      result.Findings,
	})
}
