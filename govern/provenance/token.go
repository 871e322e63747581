// Package provenance signs and verifies the tokens that trace a sandbox's policy
// to the revision that it came from.
package provenance

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"
	"uuid"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sluice/sluice/govern/projection"
)

// MaxTokenBytes is the longest annotation that OpenShell stores.
const MaxTokenBytes = 8192

// ErrTooLong is the error for a token of over MaxTokenBytes.
var ErrTooLong = errors.New("the provenance token is too long for an annotation")

// Claims are what a token says.
type Claims struct {
	// The subject is the id of the signing key.
	jwt.RegisteredClaims

	BundleID       string `json:"apf/bundle-id"`
	Revision       uint64 `json:"apf/version"`
	DocumentDigest string `json:"apf/document-digest"`
	SpecDigest     string `json:"apf/spec-digest"`
	// DriverConfig is the hex of a DriverConfigPolicy, for other readers of the token.
	DriverConfig string `json:"apf/driver-config,omitempty"`

	// Policy is the name of the SandboxPolicy.
	Policy  string  `json:"sluice/policy"`
	Sandbox Sandbox `json:"sluice/sandbox"`
	// Origin passes from each of a sandbox's tokens to the next. It is nil once the chain is broken.
	Origin *Origin `json:"sluice/origin,omitempty"`
}

// HasExpired reports whether the token no longer vouches for its policy.
func (c *Claims) HasExpired(now time.Time) bool {
	return c.ExpiresAt != nil && !now.Before(c.ExpiresAt.Time)
}

// Sandbox is a sandbox's address. Its id cannot serve, since it has none until it is admitted.
type Sandbox struct {
	Workspace string `json:"workspace"`
	// Name is empty where OpenShell was left to choose it.
	Name string `json:"name"`
}

// Origin is who created a sandbox, and when.
type Origin struct {
	Creator projection.Creator `json:"creator"`
	// UnixMicro tells a sandbox from an earlier one at the same address.
	UnixMicro int64 `json:"unix_micro"`
}

// Key signs tokens, and verifies its own.
type Key struct {
	ID      string
	Private ed25519.PrivateKey
	// TTL is how long a token is valid. With zero, it never expires.
	TTL time.Duration
}

// Sign gives the claims a new id, the time and the key's id, and returns them as a JWT.
func (k Key) Sign(claims *Claims, now time.Time) (string, error) {
	claims.RegisteredClaims = jwt.RegisteredClaims{ID: uuid.NewV4().String(), Subject: k.ID, IssuedAt: jwt.NewNumericDate(now)}
	if k.TTL > 0 {
		claims.ExpiresAt = jwt.NewNumericDate(now.Add(k.TTL))
	}
	unsigned := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims)
	unsigned.Header["kid"] = k.ID
	token, err := unsigned.SignedString(k.Private)
	if len(token) > MaxTokenBytes {
		return "", ErrTooLong
	}
	return token, err
}

// Verify returns the claims of a token that this key signed. It may have expired,
// since what it says of a sandbox's origin stays true.
func (k Key) Verify(token string) (*Claims, error) {
	if len(token) > MaxTokenBytes {
		return nil, ErrTooLong
	}
	claims := new(Claims)
	_, err := jwt.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return k.Private.Public(), nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodEdDSA.Alg()}), jwt.WithStrictDecoding(), jwt.WithoutClaimsValidation())
	if err != nil {
		return nil, fmt.Errorf("provenance: %w", err)
	}
	return claims, nil
}

// UnverifiedRevision returns the revision that a token claims, whoever signed it, or
// 0 for none. It is good only as a reason to refuse.
func UnverifiedRevision(token string) uint64 { return unverified(token).Revision }

// IsDueForRenewal reports whether a token, whoever signed it, is past half of its life.
func IsDueForRenewal(token string, now time.Time) bool {
	claims := unverified(token)
	issued, expires := claims.IssuedAt, claims.ExpiresAt
	return issued != nil && expires != nil && now.Sub(issued.Time) >= expires.Sub(now)
}

func unverified(token string) *Claims {
	claims := new(Claims)
	if len(token) <= MaxTokenBytes {
		_, _, _ = jwt.NewParser().ParseUnverified(token, claims)
	}
	return claims
}

// JWKS returns the public key as a JSON Web Key Set.
func (k Key) JWKS() ([]byte, error) {
	public := base64.RawURLEncoding.EncodeToString(k.Private.Public().(ed25519.PublicKey))
	return json.Marshal(map[string][]map[string]string{
		"keys": {{"kty": "OKP", "crv": "Ed25519", "kid": k.ID, "x": public}},
	}, json.Deterministic(true))
}
