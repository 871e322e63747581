// Package token issues and checks the bearer tokens of people. They are JWTs, signed
// with a key in the state directory, so any process that shares it accepts them at once.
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

const (
	personKey = "person"
	// personAudience names the kind of token and the version of its claims.
	personAudience = "sluice:person:v1"

	// Admin is the role that may operate a server.
	Admin = "admin"
)

// Person is the bearer of a token.
type Person struct {
	User string `json:"user"`
	Role string `json:"role"`
	// Namespace is where the role holds. If empty, it holds everywhere.
	Namespace string `json:"namespace,omitempty"`
}

type claims struct {
	jwt.RegisteredClaims
	Person
	// Issued is finer than iat, to tell tokens from just before and just after a revocation apart.
	Issued time.Time `json:"issued"`
}

// People is the authority for people's tokens.
type People struct {
	state *state.Dir
	key   ed25519.PrivateKey
}

// OpenPeople returns the authority of a state directory.
func OpenPeople(dir *state.Dir) (*People, error) {
	key, err := dir.SigningKey(personKey)
	return &People{dir, key}, err
}

// Issue returns a new token.
func (p *People) Issue(person Person, lifetime time.Duration) (string, error) {
	now := time.Now().UTC()
	return jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims{
		ID: uuid.New().String(), Audience: jwt.ClaimStrings{personAudience}, ExpiresAt: jwt.NewNumericDate(now.Add(lifetime)),
		Person: person, Issued: now,
	}).SignedString(p.key)
}

// Verify returns the bearer of a token that is genuine, current and not revoked.
func (p *People) Verify(token string) (Person, error) {
	c, err := p.parse(token, jwt.WithExpirationRequired(), jwt.WithAudience(personAudience))
	if err != nil {
		return Person{}, err
	}
	tokenRevoked, tokenErr := p.state.RevokedAt(tokenName(c.ID))
	userRevoked, userErr := p.state.RevokedAt(userName(c.User))
	if err := errors.Join(tokenErr, userErr); err != nil {
		return Person{}, fmt.Errorf("read revocations: %w", err)
	}
	if !tokenRevoked.IsZero() || !c.Issued.After(userRevoked) {
		return Person{}, errors.New("token is revoked")
	}
	return c.Person, nil
}

// Revoke ends one token, which may have expired already.
func (p *People) Revoke(token string) error {
	c, err := p.parse(token, jwt.WithoutClaimsValidation())
	if err != nil {
		return fmt.Errorf("not a token of this state directory: %w", err)
	}
	return p.state.Revoke(tokenName(c.ID))
}

// RevokeUser ends every token that a user has been given so far.
func (p *People) RevokeUser(user string) error { return p.state.Revoke(userName(user)) }

func (p *People) parse(token string, options ...jwt.ParserOption) (c claims, err error) {
	options = append(options, jwt.WithValidMethods([]string{jwt.SigningMethodEdDSA.Alg()}), jwt.WithStrictDecoding())
	_, err = jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return p.key.Public(), nil }, options...)
	return c, err
}

func tokenName(id string) string  { return "token:" + id }
func userName(user string) string { return "user:" + user }
