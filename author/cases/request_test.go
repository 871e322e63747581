package cases

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
)

func TestEvaluationKeepsTheTargetAsWritten(t *testing.T) {
	for url, want := range map[string]string{
		"":                                    "https mcp.tools.example 443 /mcp ",
		"http://a.example":                    "http a.example 80 / ",
		"https://API.example.:8443/a/../b//c": "https API.example. 8443 /a/../b//c ",
		"https://a.example/x%2Fy%20%7a?%74=1": "https a.example 443 /x%2Fy%20%7a %74=1",
		"https://a.example/a%20b":             "https a.example 443 /a%20b ",
		"https://[::1]/æ#part":                "https ::1 443 /æ ",
	} {
		evaluation, err := (&Request{URL: url}).Evaluation("", "")
		if err != nil {
			t.Fatal(err)
		}
		to := evaluation.Target
		if got := fmt.Sprintf("%s %s %d %s %s", to.Scheme, to.Host, to.Port, to.Path, to.Query); got != want {
			t.Errorf("%q: got %q, want %q", url, got, want)
		}
	}
}

func TestEvaluation(t *testing.T) {
	request := Request{Config: `{"version":3}`, Body: []byte("hello"), Headers: []Header{
		{"X-B", " 1 "}, {"Authorization", "secret"}, {"x-hop", "1"}, {"x-amz-date", "1"},
		{"Connection", "close, X-Hop"}, {"x-a", "2"}, {"x-b", "3"},
	}}
	got, err := request.Evaluation("sandbox", "request")
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, h := range got.Headers {
		lines = append(lines, h.Name+"="+h.Value)
	}
	if want := []string{"x-b=1", "x-a=2", "x-b=3"}; !slices.Equal(lines, want) {
		t.Errorf("headers are %q, want %q", lines, want)
	}
	if got.Context.SandboxId != "sandbox" || got.Context.RequestId != "request" || got.Target.Method != http.MethodPost ||
		got.Config.Fields["version"].GetNumberValue() != 3 || string(got.Body) != "hello" {
		t.Errorf("got %v", got)
	}
}
