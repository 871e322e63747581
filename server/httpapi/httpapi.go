// Package httpapi is the server's HTTP interface: health, metrics, public keys, refresh and approvals.
package httpapi

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bytedance/sonic"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"
	"golang.org/x/time/rate"

	"github.com/sluice/sluice/govern"
	"github.com/sluice/sluice/internal/approval"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/version"
	"github.com/sluice/sluice/server/approvals"
	"github.com/sluice/sluice/server/token"
)

// API holds what the routes report on.
type API struct {
	Metrics prometheus.Gatherer
	// Ready returns why the server should get no traffic, or nil.
	Ready func() error
	// JWKS holds the public keys of provenance tokens. With nil, there are none to serve.
	JWKS   []byte
	Keeper *govern.Keeper
	// People checks tokens. With nil, none is valid.
	People *token.People
	// Approvals returns the store. With nil, there is no API for them.
	Approvals func(context.Context) (*approval.Store, error)
	// Log is told of callers who are refused.
	Log *audit.Log

	refusals   *rate.Limiter
	unrecorded atomic.Uint64
}

type route struct {
	methods []string
	handle  fasthttp.RequestHandler
}

func (a *API) routes() map[string]route {
	read := []string{fasthttp.MethodGet, fasthttp.MethodHead}
	routes := map[string]route{
		"/healthz":    {read, a.health},
		"/readyz":     {read, a.readiness},
		"/metrics":    {read, fasthttpadaptor.NewFastHTTPHandler(promhttp.HandlerFor(a.Metrics, promhttp.HandlerOpts{}))},
		"/v1/refresh": {[]string{fasthttp.MethodPost}, a.refresh},
	}
	if a.JWKS != nil {
		routes["/.well-known/jwks.json"] = route{read, func(ctx *fasthttp.RequestCtx) { ctx.Success("application/json", a.JWKS) }}
	}
	return routes
}

// Server returns a server for the API's routes.
func (a *API) Server() *fasthttp.Server {
	a.refusals = rate.NewLimiter(refusalRecordsPerSecond, refusalRecordBurst)
	routes := a.routes()
	return &fasthttp.Server{
		Handler: func(ctx *fasthttp.RequestCtx) {
			switch route, found := routes[string(ctx.Path())]; {
			case !found && strings.HasPrefix(string(ctx.Path())+"/", approvals.Path+"/"):
				a.approvals(ctx)
			case !found:
				ctx.Error("not found; try /healthz, /readyz or /metrics\n", fasthttp.StatusNotFound)
			case !slices.Contains(route.methods, string(ctx.Method())):
				ctx.Error("method not allowed\n", fasthttp.StatusMethodNotAllowed)
				ctx.Response.Header.Set(fasthttp.HeaderAllow, strings.Join(route.methods, ", "))
			default:
				route.handle(ctx)
			}
		},
		Name:                  "sluice",
		ReadTimeout:           10 * time.Second,
		WriteTimeout:          30 * time.Second,
		IdleTimeout:           2 * time.Minute,
		MaxRequestBodySize:    64 << 10,
		SecureErrorLogMessage: true,
		Logger:                debugLog{},
	}
}

// debugLog keeps the faults of clients, which anyone can cause, out of the ordinary log.
type debugLog struct{}

func (debugLog) Printf(format string, args ...any) { slog.Debug(fmt.Sprintf(format, args...)) }

func (a *API) approvals(ctx *fasthttp.RequestCtx) {
	if a.Approvals == nil {
		reply(ctx, fasthttp.StatusNotFound, status{Status: "not_found", Reason: "the server has no --state-dir, so it keeps no approvals"})
	} else if person, ok := a.requirePerson(ctx); ok {
		approvals.Serve(ctx, a.Approvals, person)
	}
}

type status struct {
	Status  string `json:"status"`
	Version string `json:"version,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

func (a *API) health(ctx *fasthttp.RequestCtx) {
	reply(ctx, fasthttp.StatusOK, status{Status: "ok", Version: version.String()})
}

func (a *API) readiness(ctx *fasthttp.RequestCtx) {
	if err := a.Ready(); err != nil {
		reply(ctx, fasthttp.StatusServiceUnavailable, status{Status: "not_ready", Reason: err.Error()})
		return
	}
	reply(ctx, fasthttp.StatusOK, status{Status: "ok"})
}

func reply[T any](ctx *fasthttp.RequestCtx, code int, body T) {
	ctx.SetStatusCode(code)
	ctx.SetContentType("application/json")
	if err := sonic.ConfigStd.NewEncoder(ctx).Encode(body); err != nil {
		ctx.Error(err.Error(), fasthttp.StatusInternalServerError)
	}
}
