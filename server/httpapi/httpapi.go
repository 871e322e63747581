// Package httpapi is the server's HTTP interface: health and metrics.
package httpapi

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/bytedance/sonic"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"

	"github.com/sluice/sluice/internal/version"
)

// API holds what the routes report on.
type API struct {
	Metrics prometheus.Gatherer
	// Ready returns why the server should get no traffic, or nil.
	Ready func() error
}

// Server returns a server for the API's routes.
func (a *API) Server() *fasthttp.Server {
	routes := map[string]fasthttp.RequestHandler{
		"/healthz": a.health,
		"/readyz":  a.readiness,
		"/metrics": fasthttpadaptor.NewFastHTTPHandler(promhttp.HandlerFor(a.Metrics, promhttp.HandlerOpts{})),
	}
	return &fasthttp.Server{
		Handler: func(ctx *fasthttp.RequestCtx) {
			switch handle := routes[string(ctx.Path())]; {
			case handle == nil:
				ctx.Error("not found; try /healthz, /readyz or /metrics\n", fasthttp.StatusNotFound)
			case !ctx.IsGet() && !ctx.IsHead():
				ctx.Error("method not allowed\n", fasthttp.StatusMethodNotAllowed)
				ctx.Response.Header.Set(fasthttp.HeaderAllow, "GET, HEAD")
			default:
				handle(ctx)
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
