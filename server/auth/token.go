package auth

import (
	"crypto/ed25519"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/puzpuzpuz/xsync/v4"
)

const (
	// tokenType tells an extension token from a sandbox's, which has the same key.
	tokenType     = "openshell-ext+jwt"
	sandboxPrefix = "spiffe://openshell/sandbox/"

	// These two bound the memory for verified tokens.
	maxTokenBytes       = 2048
	maxRememberedTokens = 1 << 16
)

// These go to the caller and on record, so none quotes the token.
var (
	errMalformed  = errors.New("the token is not a JWT of at most 2048 bytes")
	errType       = errors.New("the token's typ is not " + tokenType)
	errCritical   = errors.New("the token has a crit header")
	errUnknownKey = errors.New("the token's kid names no trusted key")
	errSignature  = errors.New("the token does not have an EdDSA signature by its key")
	errIssuer     = errors.New("the token's iss is not the trust file's issuer")
	errAudience   = errors.New("the token's aud is not the trust file's audience")
	errIncomplete = errors.New("the token lacks jti, iat or exp")
	errLifetime   = errors.New("the token's lifetime is not between 1 second and max_lifetime_secs")
	errEarly      = errors.New("the token is not valid yet")
	errExpired    = errors.New("the token has expired")
	errIdentity   = errors.New("the token's caller_kind, sub and sandbox_id do not agree")
)

// keySet holds public keys by their kid.
type keySet map[string]ed25519.PublicKey

// verifier checks tokens by one trust file and one set of keys. A change to either
// makes a new verifier, so nothing remembered outlives its grounds.
type verifier struct {
	trust    *trust
	keys     keySet
	verified *xsync.Map[string, *Caller]
}

func newVerifier(trust *trust, keys keySet) *verifier {
	return &verifier{trust, keys, xsync.NewMap[string, *Caller]()}
}

type claims struct {
	jwt.RegisteredClaims
	CallerKind Kind    `json:"caller_kind"`
	SandboxID  *string `json:"sandbox_id"`
}

// The library's checks of claims are looser than the contract, so verify makes its own.
var parser = jwt.NewParser(jwt.WithValidMethods([]string{jwt.SigningMethodEdDSA.Alg()}), jwt.WithStrictDecoding(), jwt.WithoutClaimsValidation())

func (v *verifier) verify(token string, now time.Time) (*Caller, error) {
	var c claims
	if err := v.parse(token, &c); err != nil {
		return nil, err
	}
	switch {
	case c.Issuer != v.trust.Issuer:
		return nil, errIssuer
	case len(c.Audience) != 1 || c.Audience[0] != v.trust.Audience:
		return nil, errAudience
	case c.ID == "" || c.IssuedAt == nil || c.ExpiresAt == nil:
		return nil, errIncomplete
	}
	early, late := v.trust.leeway()
	caller := &Caller{Kind: c.CallerKind, Audience: v.trust.Audience, expires: c.ExpiresAt.Add(late)}
	switch lifetime, latestStart := c.ExpiresAt.Sub(c.IssuedAt.Time), now.Add(early); {
	case lifetime <= 0 || lifetime > seconds(v.trust.MaxLifetimeSecs):
		return nil, errLifetime
	case c.IssuedAt.After(latestStart) || c.NotBefore != nil && c.NotBefore.After(latestStart):
		return nil, errEarly
	case !now.Before(caller.expires):
		return nil, errExpired
	case c.CallerKind == Gateway && c.Subject == c.Issuer && c.SandboxID == nil:
		return caller, nil
	case c.CallerKind == Supervisor && c.SandboxID != nil && *c.SandboxID != "" && c.Subject == sandboxPrefix+*c.SandboxID:
		caller.SandboxID = *c.SandboxID
		return caller, nil
	}
	return nil, errIdentity
}

// parse checks a token's header and signature.
func (v *verifier) parse(token string, into *claims) error {
	if len(token) > maxTokenBytes {
		return errMalformed
	}
	var headerErr error
	_, err := parser.ParseWithClaims(token, into, func(parsed *jwt.Token) (key any, err error) {
		key, headerErr = v.keyFor(parsed)
		return key, headerErr
	})
	switch {
	case err == nil || headerErr != nil:
		return headerErr
	case errors.Is(err, jwt.ErrTokenMalformed):
		return errMalformed
	}
	return errSignature
}

func (v *verifier) keyFor(token *jwt.Token) (ed25519.PublicKey, error) {
	kid, _ := token.Header["kid"].(string)
	switch {
	case token.Header["typ"] != tokenType:
		return nil, errType
	case token.Header["crit"] != nil:
		return nil, errCritical
	case v.keys[kid] == nil:
		return nil, errUnknownKey
	}
	return v.keys[kid], nil
}

// remember never evicts: with the memory full, a new token is verified at each call.
func (v *verifier) remember(token string, caller *Caller) {
	if v.verified.Size() < maxRememberedTokens {
		v.verified.Store(token, caller)
	}
}

func (v *verifier) forgetExpired(now time.Time) {
	for token, caller := range v.verified.Range {
		if !now.Before(caller.expires) {
			v.verified.Delete(token)
		}
	}
}
