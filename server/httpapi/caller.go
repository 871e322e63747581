package httpapi

import (
	"errors"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/server/token"
)

const (
	refusalRecordsPerSecond = 1
	refusalRecordBurst      = 20
)

// requirePerson answers the request itself unless it has a person's token.
func (a *API) requirePerson(ctx *fasthttp.RequestCtx) (token.Person, bool) {
	person, err := a.bearer(ctx)
	if err != nil {
		a.recordRefusal("auth.http_bearer_invalid", err.Error())
		ctx.Response.Header.Set(fasthttp.HeaderWWWAuthenticate, "Bearer")
		reply(ctx, fasthttp.StatusUnauthorized, status{Status: "unauthorized", Reason: "missing or invalid bearer token"})
	}
	return person, err == nil
}

// requireAdmin answers the request itself unless it comes from an admin of the whole server.
func (a *API) requireAdmin(ctx *fasthttp.RequestCtx) (token.Person, bool) {
	person, ok := a.requirePerson(ctx)
	if ok && (person.Role != token.Admin || person.Namespace != "") {
		a.recordRefusal("auth.http_caller_not_allowed", person.User+" is not an admin of the whole server")
		reply(ctx, fasthttp.StatusForbidden, status{Status: "forbidden", Reason: "this needs the role admin, without a namespace"})
		return token.Person{}, false
	}
	return person, ok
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
