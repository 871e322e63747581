// Package token issues and checks the bearer tokens of people and of runs. They are
// JWTs, signed with a key for each kind in the state directory, so any process that
// shares it accepts them at once.
package token

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"
	"uuid"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sluice/sluice/govern/state"
)

var errRevoked = errors.New("token is revoked")

// claims name a Person or a Run.
type claims struct {
	jwt.RegisteredClaims
	Person
	Run Run `json:"run,omitzero"`
	// Issued is finer than iat, to tell tokens from just before and just after a revocation apart.
	Issued time.Time `json:"issued"`
}

// authority signs and checks one kind of token.
type authority struct {
	state *state.Dir
	key   ed25519.PrivateKey
	// audience names the kind of token and the version of its claims.
	audience string
}

func openAuthority(dir *state.Dir, kind string) (authority, error) {
	key, err := dir.SigningKey(kind)
	return authority{dir, key, "sluice:" + kind + ":v1"}, err
}

func (a *authority) issue(c claims, lifetime time.Duration) (string, error) {
	c.ID, c.Audience, c.Issued = uuid.New().String(), jwt.ClaimStrings{a.audience}, time.Now().UTC()
	c.ExpiresAt = jwt.NewNumericDate(c.Issued.Add(lifetime))
	return jwt.NewWithClaims(jwt.SigningMethodEdDSA, c).SignedString(a.key)
}

// verify returns the claims of a token that is genuine and current.
func (a *authority) verify(token string) (claims, error) {
	return a.parse(token, jwt.WithExpirationRequired(), jwt.WithAudience(a.audience))
}

func (a *authority) parse(token string, options ...jwt.ParserOption) (c claims, err error) {
	options = append(options, jwt.WithValidMethods([]string{jwt.SigningMethodEdDSA.Alg()}), jwt.WithStrictDecoding())
	_, err = jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return a.key.Public(), nil }, options...)
	return c, err
}

// checkRevocations looks for one of the token, and a later one of its bearer.
func (a *authority) checkRevocations(c *claims, bearer string) error {
	tokenRevoked, tokenErr := a.state.RevokedAt(tokenName(c.ID))
	bearerRevoked, bearerErr := a.state.RevokedAt(bearer)
	if err := errors.Join(tokenErr, bearerErr); err != nil {
		return fmt.Errorf("read revocations: %w", err)
	}
	if !tokenRevoked.IsZero() || !c.Issued.After(bearerRevoked) {
		return errRevoked
	}
	return nil
}

// Revoke ends one token of either kind, which may have expired already.
func Revoke(dir *state.Dir, token string) error {
	var unproven claims
	_, _, _ = jwt.NewParser().ParseUnverified(token, &unproven) // it only chooses the key, and parse tells of any fault
	kind, revoke := personKind, dir.Revoke
	if unproven.Run != (Run{}) {
		kind, revoke = runKind, func(name string) error { return revokeAndWait(dir, name) }
	}
	a, err := openAuthority(dir, kind)
	if err != nil {
		return err
	}
	c, err := a.parse(token, jwt.WithoutClaimsValidation())
	if err != nil {
		return fmt.Errorf("not a token of this state directory: %w", err)
	}
	return revoke(tokenName(c.ID))
}

func tokenName(id string) string { return "token:" + id }
