package token

import (
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/puzpuzpuz/xsync/v4"

	"github.com/sluice/sluice/govern/state"
)

const runKind = "run"

// recheckInterval is how long a server goes without looking for a token's
// revocation. Revoking waits as long, so it has taken effect when it returns.
const recheckInterval = 500 * time.Millisecond

// Run is the bearer of a token for the proxy: one run of an agent.
type Run struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Agent     string `json:"agent"`
	Version   int64  `json:"version"`
	// Act says who started the run.
	Act string `json:"act,omitempty"`
}

// Runs is the authority for runs' tokens. It checks each token's signature once.
type Runs struct {
	authority
	known *xsync.Map[string, knownToken]
}

type knownToken struct {
	*claims
	checked time.Time
}

// OpenRuns returns the authority of a state directory.
func OpenRuns(dir *state.Dir) (*Runs, error) {
	a, err := openAuthority(dir, runKind)
	return &Runs{a, xsync.NewMap[string, knownToken]()}, err
}

// Issue returns a new token.
func (r *Runs) Issue(run Run, lifetime time.Duration) (string, error) {
	return r.issue(claims{Run: run}, lifetime)
}

// Verify returns the bearer of a token that is genuine, current and not revoked.
// It keeps no reference to the token's memory.
func (r *Runs) Verify(token string) (*Run, error) {
	now := time.Now()
	known, ok := r.known.Load(token)
	if !ok {
		c, err := r.verify(token)
		if err != nil {
			return nil, err
		}
		known.claims = &c
	}
	if !now.Before(known.ExpiresAt.Time) {
		return nil, jwt.ErrTokenExpired
	}
	if now.Sub(known.checked) >= recheckInterval {
		if err := r.checkRevocations(known.claims, runName(known.Run.Name)); err != nil {
			return nil, err
		}
		r.known.Store(strings.Clone(token), knownToken{known.claims, now})
	}
	return &known.Run, nil
}

// Forget lets go of the tokens that have not been used for a while.
func (r *Runs) Forget(idle time.Duration) {
	for token, known := range r.known.Range {
		if time.Since(known.checked) > idle {
			r.known.Delete(token)
		}
	}
}

// RevokeRun ends every token that a run of that name has been given so far.
func RevokeRun(dir *state.Dir, name string) error { return revokeAndWait(dir, runName(name)) }

func revokeAndWait(dir *state.Dir, name string) error {
	err := dir.Revoke(name)
	if err == nil {
		time.Sleep(recheckInterval)
	}
	return err
}

func runName(name string) string { return "run:" + name }
