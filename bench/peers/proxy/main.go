// Command proxy is the floor for sluice's proxy: a reverse proxy on fasthttp with
// pooled connections, which reads no token and no body, and writes no record.
package main

import (
	"log"
	"math"
	"os"

	"github.com/valyala/fasthttp"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: proxy ADDR UPSTREAM_ADDR")
	}
	upstream := &fasthttp.HostClient{Addr: os.Args[2], MaxConns: math.MaxInt32, NoDefaultUserAgentHeader: true, DisablePathNormalizing: true}
	server := fasthttp.Server{NoDefaultServerHeader: true, LazyRequestTime: true, Handler: func(ctx *fasthttp.RequestCtx) {
		ctx.Request.Header.Del(fasthttp.HeaderConnection)
		ctx.Request.SetHost(upstream.Addr)
		if err := upstream.Do(&ctx.Request, &ctx.Response); err != nil {
			ctx.Error(err.Error(), fasthttp.StatusBadGateway)
		}
		ctx.Response.Header.Del(fasthttp.HeaderConnection)
	}}
	log.Fatal(server.ListenAndServe(os.Args[1]))
}
