package mcp_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"testing"

	"github.com/sluice/sluice/internal/mcp"
)

func FuzzEnvelope(f *testing.F) {
	f.Add(`{"id":"a\n","method":"tools/call","params":{"_meta":{"progressToken":1}}}`)
	f.Add(`{"\u0069d":-1e3,"method":"notifications/cancelled","params":{"requestId":2}}`)
	f.Add(`{"id":1,"method":"ping","params":[`)
	f.Fuzz(func(t *testing.T, text string) {
		m := mcp.Read(text)
		for _, id := range []string{string(m.ID), string(m.ProgressToken()), string(m.Cancels())} {
			if id != "" && !jsontext.Value(id).IsValid(jsontext.AllowInvalidUTF8(true)) {
				t.Errorf("%q would break an answer that quotes it", id)
			}
		}
		var want struct {
			ID     jsontext.Value `json:"id"`
			Method string         `json:"method"`
		}
		if json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		if kind := want.ID.Kind(); kind != '"' && kind != '0' {
			want.ID = nil
		}
		if string(m.ID) != string(want.ID) || m.Method != want.Method {
			t.Errorf("got %+v, want %+v", m, want)
		}
	})
}
