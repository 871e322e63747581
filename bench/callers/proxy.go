package callers

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/author/cases"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/loadtest"
)

// httpPatience stands in for a context, which fasthttp does not take.
const httpPatience = 10 * time.Second

// Upstream is a tiny MCP server. Its result is a checksum of the call, so a caller
// can tell that its very call arrived.
func Upstream(ctx *fasthttp.RequestCtx) {
	ctx.SetContentType("application/json")
	ctx.SetBody(resultOf(ctx.PostBody()))
}

// resultOf relies on the generator's calls, which begin with jsonrpc and id.
func resultOf(call []byte) []byte {
	envelope, _, _ := bytes.Cut(call, []byte(`,"method"`))
	return fmt.Appendf(nil, `%s,"result":{"content":[{"type":"text","text":"%08x"}]}}`, envelope, crc32.ChecksumIEEE(call))
}

// Route is the way through a proxy to the [Upstream].
type Route struct{ Addr, Server string }

// Fill makes an MCP request of a run's.
func (r Route) Fill(request *fasthttp.Request, token string, call *cases.Request) {
	request.Header.SetMethod(fasthttp.MethodPost)
	request.Header.SetHost(r.Addr)
	request.Header.SetRequestURI("/" + r.Server)
	request.Header.Set(fasthttp.HeaderAuthorization, "Bearer "+token)
	for _, header := range call.Headers {
		request.Header.Set(header.Name, header.Value)
	}
	request.SetBodyRaw(call.Body)
}

// Proxy sends each case along the route, with the token of each sandbox's run. An
// answer has only a verdict.
func Proxy(route Route, tokens map[string]string, all []cases.Case) loadtest.Dialer {
	results := make([][]byte, len(all))
	for i, c := range all {
		results[i] = resultOf(c.Request.Body)
	}
	return func(_ context.Context, sandboxID string) (loadtest.Sender, error) {
		return &agent{route, tokens[sandboxID], all, results, &fasthttp.HostClient{Addr: route.Addr}}, nil
	}
}

type agent struct {
	route   Route
	token   string
	cases   []cases.Case
	results [][]byte
	client  *fasthttp.HostClient
}

func (a *agent) Send(_ context.Context, index int, read func(*pb.HttpRequestResult)) error {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	a.route.Fill(request, a.token, &a.cases[index].Request)
	switch err := a.client.DoTimeout(request, response, httpPatience); {
	case err != nil:
		return err
	case response.StatusCode() == fasthttp.StatusOK && bytes.Equal(response.Body(), a.results[index]):
		read(&pb.HttpRequestResult{Decision: pb.Decision_DECISION_ALLOW})
	case response.StatusCode() == fasthttp.StatusOK && isRefusal(response.Body()):
		read(&pb.HttpRequestResult{Decision: pb.Decision_DECISION_DENY})
	default:
		return fmt.Errorf("status %d, with %#.300q", response.StatusCode(), response.Body())
	}
	return nil
}

func isRefusal(body []byte) bool {
	var answer struct {
		Result struct {
			IsError bool `json:"isError"`
		} `json:"result"`
	}
	return json.Unmarshal(body, &answer) == nil && answer.Result.IsError
}

func (a *agent) Close() error {
	a.client.CloseIdleConnections()
	return nil
}
