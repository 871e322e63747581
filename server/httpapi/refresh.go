package httpapi

import (
	"context"
	"errors"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/govern"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/server/token"
)

const (
	refusalRecordsPerSecond = 1
	refusalRecordBurst      = 20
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

// requireAdmin answers the request itself unless it comes from an admin of the whole server.
func (a *API) requireAdmin(ctx *fasthttp.RequestCtx) (token.Person, bool) {
	person, err := a.bearer(ctx)
	switch {
	case err != nil:
		a.recordRefusal("auth.http_bearer_invalid", err.Error())
		ctx.Response.Header.Set(fasthttp.HeaderWWWAuthenticate, "Bearer")
		reply(ctx, fasthttp.StatusUnauthorized, status{Status: "unauthorized", Reason: "missing or invalid bearer token"})
	case person.Role != token.Admin || person.Namespace != "":
		a.recordRefusal("auth.http_caller_not_allowed", person.User+" is not an admin of the whole server")
		reply(ctx, fasthttp.StatusForbidden, status{Status: "forbidden", Reason: "this needs the role admin, without a namespace"})
	default:
		return person, true
	}
	return token.Person{}, false
}

func (a *API) bearer(ctx *fasthttp.RequestCtx) (token.Person, error) {
	scheme, credentials, _ := strings.Cut(string(ctx.Request.Header.Peek(fasthttp.HeaderAuthorization)), " ")
	switch {
	case a.People == nil:
		return token.Person{}, errors.New("the server has no --state-dir, so no token is valid")
	case !strings.EqualFold(scheme, "Bearer"):
		return token.Person{}, errors.New("no bearer token")
	}
	return a.People.Verify(strings.TrimSpace(credentials))
}

// recordRefusal is rationed, since anyone can cause one. A record counts those left out before it.
func (a *API) recordRefusal(code, message string) {
	a.unrecorded.Add(1)
	if !a.refusals.Allow() {
		return
	}
	count := a.unrecorded.Swap(0)
	if a.Log.AppendEvent(&audit.Event{Type: audit.Authentication, ReasonCode: code, ErrorMessage: message, Count: count}) != nil {
		a.unrecorded.Add(count)
	}
}
