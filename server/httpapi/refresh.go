package httpapi

import (
	"context"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/govern"
)

// refreshed is the answer to a refresh. The digest and version are always those in force.
type refreshed struct {
	Status  string `json:"status"`
	Changed bool   `json:"changed"`
	Digest  string `json:"policy_digest"`
	Version uint64 `json:"version"`
	Code    string `json:"code,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

func (a *API) refresh(ctx *fasthttp.RequestCtx) {
	admin, ok := a.requireAdmin(ctx)
	if !ok {
		return
	}
	outcome := a.Keeper.Refresh(context.Background(), admin.User)
	code, body := fasthttp.StatusOK, refreshed{
		Status: "refreshed", Changed: outcome.Changed, Digest: outcome.InForce.Digest, Version: outcome.InForce.Revision,
	}
	if refusal := outcome.Refusal; refusal != nil {
		code, body.Status = describe(refusal)
		body.Code, body.Reason = string(refusal.Code()), refusal.Error()
	}
	reply(ctx, code, body)
}

func describe(refusal *govern.Refusal) (code int, status string) {
	if refusal.Operational() {
		return fasthttp.StatusServiceUnavailable, "failed"
	}
	return fasthttp.StatusUnprocessableEntity, "rejected"
}
