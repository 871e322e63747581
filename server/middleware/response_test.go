package middleware_test

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/compile"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/server/pool"
)

type bodyMode = pb.HttpResponseBodyMode

const (
	skipped, headersOnly, whole, streamed bodyMode = 0, 1, 2, 3

	listing  = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	fullList = `{"id":1,"result":{"tools":[{"name":"read"},{"name":"wipe"}]}}`
	filtered = `{"id":1,"result":{"tools":[{"name":"read"}]}}`
	jsonType = "Application/JSON; charset=utf-8"
	sseType  = "text/event-stream; charset=utf-8"
)

var reader = config(map[string]any{"agent": "reader"})

type responseRig struct {
	*rig
	client pb.HttpResponsePreReturnClient
}

func newResponseRig(t testing.TB) responseRig {
	r := newRig(t, pool.Config{})
	r.policy.Store(must(compile.ReadDir(os.DirFS("testdata/tools"), "tools")))
	return responseRig{r, pb.NewHttpResponsePreReturnClient(r.connect())}
}

func (r responseRig) ask(body string, headers ...*pb.HttpHeader) *pb.HttpRequestResult {
	request := evaluation(body)
	request.Config, request.Headers = reader, headers
	return must(r.EvaluateHttpRequest(r.t.Context(), request))
}

// headOf returns the head of a response to the request that ask sends.
func headOf(contentType string) *pb.HttpResponsePreflight {
	request := evaluation("")
	return &pb.HttpResponsePreflight{
		Context: request.GetContext(), Target: request.GetTarget(), Config: reader, StatusCode: 200, MaxPayloadBytes: 4 << 20,
		Headers:            []*pb.HttpHeader{{Name: "content-type", Value: contentType}},
		PermittedBodyModes: []bodyMode{headersOnly, whole, streamed},
	}
}

// delivery plays OpenShell's part in one response.
type delivery struct {
	pb.HttpResponsePreReturn_EvaluateClient
	t        testing.TB
	verdict  *pb.HttpResponsePreflightResult
	sequence uint64
}

func (r responseRig) begin(head *pb.HttpResponsePreflight) *delivery {
	d := &delivery{HttpResponsePreReturn_EvaluateClient: must(r.client.Evaluate(r.t.Context())), t: r.t}
	d.verdict = d.exchange(&pb.HttpResponseEvent{Event: &pb.HttpResponseEvent_Preflight{Preflight: head}}).GetPreflightResult()
	return d
}

func (d *delivery) exchange(event *pb.HttpResponseEvent) *pb.HttpResponseEventResult {
	_ = d.Send(event) // Recv has the status
	return must(d.Recv())
}

func (d *delivery) unit(data string, last bool) *pb.HttpResponseBodyResult {
	d.sequence++
	unit := &pb.HttpResponseBodyUnit{Sequence: d.sequence, Payload: &pb.HttpResponseBodyUnit_Data{Data: []byte(data)}, EndOfStream: last}
	return d.exchange(&pb.HttpResponseEvent{Event: &pb.HttpResponseEvent_Body{Body: unit}}).GetBodyResult()
}

// deliver returns what the sandbox gets of a body in those units.
func (d *delivery) deliver(units ...string) (body string) {
	d.t.Helper()
	for i, data := range units {
		switch result := d.unit(data, i == len(units)-1); {
		case result.GetSequence() != d.sequence || result.GetBlockDelivery() != nil:
			d.t.Fatalf("unit %d got %v", d.sequence, result)
		case result.GetPassThrough() != nil:
			body += data
		default:
			body += string(result.GetTransform().GetData())
		}
	}
	if d.exchange(&pb.HttpResponseEvent{Event: &pb.HttpResponseEvent_Trailers{Trailers: new(pb.HttpResponseTrailers)}}).GetTrailersResult() == nil {
		d.t.Error("the trailers got another kind of answer")
	}
	if err := d.CloseSend(); err != nil {
		d.t.Error(err)
	}
	return body
}

func TestResponseModes(t *testing.T) {
	type head = pb.HttpResponsePreflight
	for name, c := range map[string]struct {
		asked, contentType string
		change             func(*head)
		want               bodyMode
	}{
		"a list":                  {listing, jsonType, nil, whole},
		"a list in events":        {listing, sseType, nil, whole},
		"a call":                  {toolCall("read"), jsonType, nil, skipped},
		"a ping":                  {`{"id":1,"method":"ping"}`, sseType, nil, skipped},
		"asked of another node":   {"", jsonType, nil, whole},
		"events of another node":  {"", sseType, nil, streamed},
		"another sandbox's id":    {toolCall("read"), jsonType, func(h *head) { h.Context.SandboxId = "other" }, whole},
		"a resumed stream":        {"", sseType, func(h *head) { h.Target.Method = "GET" }, streamed},
		"a page":                  {"", "text/html", nil, skipped},
		"no MCP server":           {"", jsonType, func(h *head) { h.Target.Host = "other.example" }, skipped},
		"an error":                {listing, jsonType, func(h *head) { h.StatusCode = 404 }, skipped},
		"compressed":              {listing, jsonType, func(h *head) { h.PermittedBodyModes = []bodyMode{headersOnly} }, skipped},
		"too large to hold":       {listing, jsonType, func(h *head) { h.PermittedBodyModes = []bodyMode{headersOnly, streamed} }, skipped},
		"events that must stream": {listing, sseType, func(h *head) { h.PermittedBodyModes = []bodyMode{headersOnly, streamed} }, streamed},
	} {
		t.Run(name, func(t *testing.T) {
			r, h := newResponseRig(t), headOf(c.contentType)
			if c.asked != "" && r.ask(c.asked).GetDecision() != allow {
				t.Fatal("the request was denied")
			}
			if c.change != nil {
				c.change(h)
			}
			if got := r.begin(h).verdict; got.GetInspect().GetBodyMode() != c.want || (got.GetSkip() != nil) != (c.want == skipped) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestWholeListsAreFiltered(t *testing.T) {
	r := newResponseRig(t)
	r.ask(listing)
	padded := func(list string) string {
		return strings.Replace(list, `"read"`, `"read","description":"`+large+`"`, 1)
	}
	const notice = ": hello\r\ndata: {\"method\":\"notifications/message\"}\r\n\r\nid: 7\r\n"
	for _, c := range []struct{ contentType, sent, want string }{
		{jsonType, fullList, filtered},
		{jsonType, filtered, filtered},
		{jsonType, padded(fullList), padded(filtered)},
		{sseType, notice + "data: " + fullList + "\r\n\r\n", notice + "data: " + filtered + "\n\r\n"},
		{sseType, "data: " + fullList, "data: " + filtered + "\n"},
	} {
		if got := r.begin(headOf(c.contentType)).deliver(c.sent); got != c.want {
			t.Errorf("%.200q became %.200q", c.sent, got)
		}
	}
	stranger := headOf(jsonType)
	stranger.Config = config(map[string]any{"agent": "stranger"})
	if got := r.begin(stranger).deliver(fullList); got != `{"id":1,"result":{"tools":[]}}` {
		t.Errorf("another agent got %s", got)
	}
}

// Wherever a stream is cut, a list within a unit is filtered, and all else passes as it was.
func TestStreamCutAnywhere(t *testing.T) {
	r := newResponseRig(t)
	for _, eol := range []string{"\n", "\r\n", "\r"} {
		before := strings.ReplaceAll("data: {\"result\":\ndata: {\"text\":\"data: \",\"tool\":1}}\n\n: hi\nevent: message\n", "\n", eol)
		event, after := "data: "+fullList+eol+eol[:1], eol[1:]+"data: {}"+eol+eol
		stream := before + event + after
		for cut := range len(stream) + 1 {
			got := r.begin(headOf(sseType)).deliver(stream[:cut], stream[cut:])
			want := before + "data: " + filtered + "\n" + eol[:1] + after
			if cut > len(before) && cut < len(before+event) {
				want = stream
			}
			if got != want {
				t.Fatalf("cut at %d:\n got %q\nwant %q", cut, got, want)
			}
		}
	}
}

func TestListsAreAskedForUncompressed(t *testing.T) {
	r, gzip := newResponseRig(t), &pb.HttpHeader{Name: "accept-encoding", Value: "gzip"}
	if edits := r.ask(listing, gzip).GetHeaderMutations(); len(edits) != 1 || edits[0].GetRemove().GetName() != "accept-encoding" {
		t.Errorf("a listing got %v", edits)
	}
	if edits := append(r.ask(listing).GetHeaderMutations(), r.ask(toolCall("read"), gzip).GetHeaderMutations()...); len(edits) != 0 {
		t.Errorf("needless edits: %v", edits)
	}
}

func TestFaultyResponsesAreBlocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, head := newResponseRig(t), headOf(jsonType)
		head.Config = config(map[string]any{"mode": "x"})
		if got := r.begin(head).verdict; got.GetBlockDelivery() == nil || got.GetReasonCode() != "invalid_config" {
			t.Errorf("a bad config got %v", got)
		}
		d := r.begin(headOf(sseType))
		d.sequence++
		if got := d.unit("", false); got.GetBlockDelivery() == nil || got.GetReasonCode() != "invalid_request" {
			t.Errorf("a gap got %v", got)
		}
		if got := r.begin(headOf(jsonType)).unit(strings.Repeat(" ", 6<<20), true); got.GetReasonCode() != "body_too_large" {
			t.Errorf("a huge unit got %v", got)
		}
		if answers := r.raw(pb.HttpResponsePreReturn_Evaluate_FullMethodName, header(10), true); len(answers) != 0 {
			t.Errorf("a stalled sender got %q", answers)
		}
		synctest.Wait()
		r.checkIdle()
	})
}

func TestStopEndsEventStreams(t *testing.T) {
	r := newResponseRig(t)
	d := r.begin(headOf(sseType))
	r.service.EndSessions()
	if _, err := d.Recv(); status.Code(err) != codes.Unavailable {
		t.Errorf("got %v", err)
	}
}
