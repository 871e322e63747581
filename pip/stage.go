// Package pip asks policy information providers for facts that only other systems
// have. Each provider owns one domain, which rules read as context.<domain>.
//
// Open reads the registration file into a Stage. An Enrichment then takes one
// request through it: it puts a question to each provider that applies, answers
// what it can from the cache, and waits for the rest side by side.
//
// A provider that fails denies the request unless it is registered to degrade.
// A failure that the caller could have brought about always denies.
package pip

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// Bounds on the time for which one request may wait for providers.
const (
	DefaultBudget = 250 * time.Millisecond
	MaxBudget     = 30 * time.Second
)

// Config says where providers are registered.
type Config struct {
	// File is the registration file.
	File string
	// Budget bounds each provider's timeout. Lookups start together, so it bounds
	// the stage as well. Zero is DefaultBudget.
	Budget time.Duration
	// OwnSocket is the server's own Unix socket, which no provider may be.
	OwnSocket string
}

// Stage is the registered providers. It is safe for concurrent use.
type Stage struct{ providers []*provider }

// Names lists the providers in the order of their registration.
func (s *Stage) Names() (names []string) {
	for _, p := range s.providers {
		names = append(names, p.name)
	}
	return names
}

// Close drops the connections to providers, once no request is using the Stage.
func (s *Stage) Close() {
	for _, p := range s.providers {
		p.source.close()
	}
}

// provider is one registration.
type provider struct {
	place        int
	name, domain string
	// actions and hosts narrow it to some requests, unless they are nil.
	actions  map[string]bool
	hosts    []string
	degrades bool
	timeout  time.Duration

	source   source
	cache    *cache // nil without one
	flights  flights
	warnings rate.Sometimes
}

// source speaks one type of provider's protocol.
type source interface {
	// appendQuestion appends all that an answer may depend on, so that equal
	// questions can share one. Where there is nothing to ask, it returns the failure.
	appendQuestion(dst []byte, about *inquiry) ([]byte, *answer)
	// ask returns by the time ctx ends.
	ask(ctx context.Context, question, correlationID string) *answer
	close()
}

func (p *provider) applies(to *Subject) bool {
	if p.actions != nil && !p.actions[to.Tool] && !p.actions[to.Action] && (to.Server == "" || !p.actions[to.Server+"/"+to.Tool]) {
		return false
	}
	return p.hosts == nil || slices.ContainsFunc(p.hosts, func(host string) bool {
		if parent, wild := strings.CutPrefix(host, "*"); wild {
			return strings.HasSuffix(to.Host, parent)
		}
		return host == strings.Trim(to.Host, "[]")
	})
}

// fetch makes one lookup. It belongs to no request, so none can cut it short.
func (p *provider) fetch(question, correlationID string) (a *answer) {
	asked := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), p.timeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			a = failure(Internal, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
		if a.cause != nil {
			p.warnings.Do(func() { slog.Warn("a provider failed", "provider", p.name, "status", a.status, "error", a.cause) })
		}
	}()
	a = p.source.ask(ctx, question, correlationID)
	if p.cache != nil && a.status == Found {
		p.cache.store(question, a, asked)
	}
	return a
}
