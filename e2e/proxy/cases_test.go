package proxy_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/e2e"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
)

// TestWorkshopCases gives the proxy the cases that the middleware passes. Each Server
// gets a stand-in of its own, so that policy sees the same paths.
func TestWorkshopCases(t *testing.T) {
	t.Parallel()
	file, err := cases.Load(e2e.Path("testdata", "cases", "workshop.cases.yaml"))
	must(t, err)
	var bundle string
	members, err := filepath.Glob(filepath.Join(file.Bundle, "*.yaml"))
	must(t, err)
	for _, member := range members {
		text, err := os.ReadFile(member)
		must(t, err)
		bundle += "---\n" + string(text)
	}
	routes := strings.NewReplacer("https://disk.tools.example/mcp", "/disk", "https://tracker.example", "/tracker",
		"https://claude.models.example", "/claude", "https://gpt.models.example", "/gpt", "https://", "/")
	var upstreams []*standIn
	for _, host := range []string{"disk.tools.example", "tracker.example", "claude.models.example", "gpt.models.example"} {
		upstream := newStandIn(t)
		upstream.Start()
		bundle, upstreams = strings.ReplaceAll(bundle, "https://"+host, upstream.URL), append(upstreams, upstream)
	}
	s := startSite(t, upstreams[0], bundle)
	people := s.approver(t)

	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			var run struct{ Version int }
			must(t, json.Unmarshal([]byte(c.Request.Config), &run))
			method := c.Request.Method
			if method == "" && len(c.Request.Body) > 0 {
				method = http.MethodPost
			}
			replies := s.begin(t.Context(), method, routes.Replace(c.Request.URL), bytes.NewReader(c.Request.Body),
				"Authorization", "Bearer "+s.runToken(t, "--version", strconv.Itoa(run.Version)))
			if c.Want.ReasonCode == "approval_required" {
				people.pending(t, 1)
				s.upstream.none(t)
				people.approveNext(t)
				c.Want = cases.Want{Decision: cases.Allow}
			}
			got := <-replies
			var arrivals []arrival
			for _, upstream := range upstreams {
				arrivals = append(arrivals, upstream.take()...)
			}
			checkCase(t, c, got, arrivals)
		})
	}
}

func checkCase(t *testing.T, c cases.Case, got reply, arrivals []arrival) {
	switch {
	case (len(arrivals) == 1) != (c.Want.Decision == cases.Allow):
		t.Errorf("%d requests arrived, and the answer is %d %s", len(arrivals), got.status, got.body)
	case c.Want.Decision == cases.Allow:
		got.expect(t, http.StatusOK, `"result":{}`)
		result := &pb.HttpRequestResult{Decision: pb.Decision_DECISION_ALLOW}
		if body := arrivals[0].body; body != string(c.Request.Body) {
			result.HasBody, result.Body = true, []byte(body)
		}
		must(t, c.Want.Check(result))
	case strings.Contains(c.Request.URL, "elsewhere.example"):
		got.expect(t, http.StatusNotFound, "unknown_server")
	case c.Want.ReasonCode == "invalid_mcp_request":
		got.expect(t, http.StatusBadRequest, `"code":-32600`)
	case got.err != nil || !strings.Contains(got.body, strconv.Quote(c.Want.Reason)):
		t.Errorf("got %d %s, %v; want %q", got.status, got.body, got.err, c.Want.Reason)
	}
}
