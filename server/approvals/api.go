package approvals

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/bytedance/sonic"
	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/internal/approval"
	"github.com/sluice/sluice/server/token"
)

// Path is the root of the API.
const Path = "/v1/approvals"

// Serve answers a request at or below Path, from a person whose token has been checked:
//
//	GET  /v1/approvals[?after=NEXT]
//	GET  /v1/approvals/ID
//	POST /v1/approvals/ID/approve
//	POST /v1/approvals/ID/reject
func Serve(ctx *fasthttp.RequestCtx, open func(context.Context) (*approval.Store, error), bearer token.Person) {
	store, err := open(context.Background())
	if err != nil {
		fail(ctx, err)
		return
	}
	person := approval.Person(bearer)
	id, verb, _ := strings.Cut(strings.TrimPrefix(string(ctx.Path()[len(Path):]), "/"), "/")
	method, act := fasthttp.MethodPost, store.Get
	switch verb {
	case "":
		method = fasthttp.MethodGet
	case "approve":
		act = store.Approve
	case "reject":
		act = store.Reject
	default:
		fail(ctx, approval.ErrNotFound)
		return
	}
	switch {
	case string(ctx.Method()) != method:
		ctx.Response.Header.Set(fasthttp.HeaderAllow, method)
		reply(ctx, fasthttp.StatusMethodNotAllowed, failure{"method_not_allowed", "use " + method})
	case id == "":
		list(ctx, store, person)
	default:
		if result, err := act(context.Background(), person, id); err != nil {
			fail(ctx, err)
		} else {
			reply(ctx, fasthttp.StatusOK, viewOf(result))
		}
	}
}

func list(ctx *fasthttp.RequestCtx, store *approval.Store, person approval.Person) {
	pending, next, err := store.List(context.Background(), person, string(ctx.QueryArgs().Peek("after")))
	if err != nil {
		fail(ctx, err)
		return
	}
	views := make([]View, len(pending))
	for i, a := range pending {
		views[i] = viewOf(a)
	}
	reply(ctx, fasthttp.StatusOK, page{views, next})
}

func fail(ctx *fasthttp.RequestCtx, err error) {
	switch {
	case errors.Is(err, approval.ErrNotFound):
		reply(ctx, fasthttp.StatusNotFound, failure{"not_found", err.Error()})
	case errors.Is(err, approval.ErrNotAllowed):
		reply(ctx, fasthttp.StatusForbidden, failure{"forbidden", err.Error()})
	case errors.Is(err, approval.ErrNotPending):
		reply(ctx, fasthttp.StatusConflict, failure{"not_pending", err.Error()})
	default:
		slog.Error("the approval store failed", "error", err)
		reply(ctx, fasthttp.StatusServiceUnavailable, failure{"failed", "the approval store failed; the server's log says why"})
	}
}

func reply[T View | page | failure](ctx *fasthttp.RequestCtx, code int, body T) {
	ctx.SetStatusCode(code)
	ctx.SetContentType("application/json")
	ctx.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
	if err := sonic.ConfigStd.NewEncoder(ctx).Encode(body); err != nil {
		ctx.Error(err.Error(), fasthttp.StatusInternalServerError)
	}
}
