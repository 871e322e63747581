package providers

import (
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/internal/wire/pdpv1"
)

// Each sender holds its memory from the length of its message until it ends its stream.
func TestStalledSendersAreDenied(t *testing.T) {
	t.Parallel()
	s := serveDir(t, bundleOf(t, permitAll))
	large := call("read")
	large.Args = map[string]string{"a": strings.Repeat("a", 4<<20-1024)}
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			response := new(pdpv1.EvaluateResponse)
			stream, err := s.direct.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, pdpv1.EvaluationService_Evaluate_FullMethodName)
			if err == nil {
				_ = stream.SendMsg(large) // its outcome comes with the response
				err = stream.RecvMsg(response)
			}
			if err != nil || response.Decision != pdpv1.Decision_DECISION_DENY || !strings.Contains(response.Reason, "at capacity") {
				t.Errorf("got %v, %v", response, err)
			}
		})
	}
	senders.Wait()
	if response, err := s.ask(t.Context(), large); err != nil || response.Decision != pdpv1.Decision_DECISION_ALLOW {
		t.Errorf("afterwards: %v, %v", response, err)
	}
}
