package proxy_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
)

func removal(path, meta string) io.Reader {
	return strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"remove","arguments":{"path":"` + path + `"},"_meta":{` + meta + `}}}`)
}

const withProgress = `"progressToken":"p"`

var acceptBoth = []string{"Accept", "application/json, " + events}

func TestHeldCallsRunOnceApproved(t *testing.T) {
	t.Parallel()
	s := startUsualSite(t)
	people := s.approver(t)
	const result, waiting = `{"jsonrpc":"2.0","id":1,"result":{}}`, `"progressToken":"p","progress":0,`
	for name, c := range map[string]struct {
		meta     string
		upstream http.HandlerFunc
		want     []string
	}{
		"without progress": {"", answer("application/json", result), []string{result}},
		"a plain answer":   {withProgress, answer("application/json", result), []string{waiting, "data: " + result + "\n\n"}},
		"a stream": {withProgress, answer(events, `data: {"method":"notifications/progress","params":{"progressToken":"p","progress":0.5}}`+"\n\ndata: "+result+"\n\n"),
			[]string{waiting, ".5}}", result}},
		"an HTTP error": {withProgress, http.NotFound, []string{`"id":1,"error"`}},
	} {
		t.Run(name, func(t *testing.T) {
			s.upstream.serve(c.upstream)
			replies := s.begin(t.Context(), "POST", "/disk", removal(name, c.meta), acceptBoth...)
			people.pending(t, 1)
			s.upstream.none(t)
			people.approveNext(t)
			got := <-replies
			if got.expect(t, http.StatusOK, c.want...); strings.Contains(got.body, `"progress":0.5`) {
				t.Errorf("the server's progress is not raised: %s", got.body)
			}
			s.upstream.only(t)
		})
	}
	t.Run("an HTTP tool", func(t *testing.T) {
		s.upstream.serve(answer("text/plain", "deleted"))
		replies := s.begin(t.Context(), "DELETE", "/api/7", nil)
		people.approveNext(t)
		(<-replies).expect(t, http.StatusOK, "deleted")
	})
}

func TestHeldCallsThatNeverRun(t *testing.T) {
	t.Parallel()
	for name, meta := range map[string]string{"without progress": "", "with progress": withProgress} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startUsualSite(t)
			people := s.approver(t)

			replies := s.begin(t.Context(), "POST", "/disk", removal("rejected", meta), acceptBoth...)
			_, err := people.Reject(people.pending(t, 1)[0].ID)
			must(t, err)
			(<-replies).expect(t, http.StatusOK, `"isError":true`, "rejected")

			replies = s.begin(t.Context(), "POST", "/disk", removal("cancelled", meta), acceptBoth...)
			people.pending(t, 1)
			const cancellation = `{"method":"notifications/cancelled","params":{"requestId":1}}`
			s.do(t, "POST", "/disk", cancellation, "Authorization", "Bearer "+s.runToken(t, "--version", "3")).expect(t, http.StatusOK)
			s.upstream.only(t) // another run's cancellation is the Server's business
			people.pending(t, 1)
			s.do(t, "POST", "/disk", cancellation).expect(t, http.StatusAccepted)
			(<-replies).expect(t, http.StatusOK, `"isError":true`)
			people.pending(t, 0)

			for _, approves := range []bool{false, true} {
				ctx, hangUp := context.WithCancel(t.Context())
				replies = s.begin(ctx, "POST", "/disk", removal("dropped", meta), acceptBoth...)
				id := people.pending(t, 1)[0].ID
				hangUp()
				if <-replies; approves {
					_, _ = people.Approve(id) // which races with the proxy's next look at the connection
				}
				people.pending(t, 0)
			}

			revoked := s.runToken(t, "--version", "3")
			replies = s.begin(t.Context(), "POST", "/disk", removal("revoked", meta), append(acceptBoth, "Authorization", "Bearer "+revoked)...)
			people.pending(t, 1)
			s.tokenCommand(t, "revoke", revoked)
			(<-replies).expect(t, http.StatusOK, `"isError":true`)
			people.pending(t, 0)

			replies = s.begin(t.Context(), "POST", "/disk", removal("stopped", meta), acceptBoth...)
			people.pending(t, 1)
			if status := s.Stop(syscall.SIGTERM); status != 0 {
				t.Errorf("exit status %d", status)
			}
			(<-replies).expect(t, http.StatusOK, `"isError":true`, "stopping")
			s.upstream.none(t)
		})
	}
}
