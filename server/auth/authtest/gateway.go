package authtest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/json/v2"
	"fmt"
	"strings"
	"time"
)

// What every Gateway's tokens and trust file say.
const (
	Issuer   = "openshell-gateway:openshell"
	Audience = "urn:openshell:extension:middleware:sluice"
)

// Gateway signs tokens with one key.
type Gateway struct {
	KID string
	key ed25519.PrivateKey
}

// NewGateway makes a gateway with a new key.
func NewGateway() *Gateway {
	_, key, err := ed25519.GenerateKey(nil)
	return &Gateway{KID: rand.Text(), key: must(key, err)}
}

// Trust returns a trust file for the gateway, with only the keys that one must have.
func (g *Gateway) Trust() string {
	return fmt.Sprintf("issuer = %q\naudience = %q\nkid = %q\npublic_key_pem = '''\n%s'''\n",
		Issuer, Audience, g.KID, encodePEM("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(g.key.Public()))))
}

// JWKS returns the document that publishes those gateways' keys.
func JWKS(gateways ...*Gateway) string {
	var keys []string
	for _, g := range gateways {
		keys = append(keys, fmt.Sprintf(`{"kty":"OKP","crv":"Ed25519","alg":"EdDSA","use":"sig","kid":%q,"x":%q}`,
			g.KID, encode(g.key.Public().(ed25519.PublicKey))))
	}
	return `{"keys":[` + strings.Join(keys, ",") + `]}`
}

// Token is a JWT that is yet to be signed, so a test can spoil it first.
type Token struct {
	Header, Claims map[string]any
	key            ed25519.PrivateKey
}

// GatewayToken returns the token of the gateway's own calls, valid for an hour.
func (g *Gateway) GatewayToken() Token {
	now := time.Now().Unix()
	return Token{
		Header: map[string]any{"typ": "openshell-ext+jwt", "alg": "EdDSA", "kid": g.KID},
		Claims: map[string]any{
			"iss": Issuer, "aud": Audience, "sub": Issuer, "caller_kind": "gateway",
			"iat": now, "exp": now + 3600, "jti": rand.Text(),
		},
		key: g.key,
	}
}

// SupervisorToken returns the token of a sandbox's supervisor, valid for an hour.
func (g *Gateway) SupervisorToken(sandboxID string) Token {
	t := g.GatewayToken()
	t.Claims["caller_kind"], t.Claims["sandbox_id"], t.Claims["sub"] = "supervisor", sandboxID, "spiffe://openshell/sandbox/"+sandboxID
	return t
}

// Sign returns the token as it is sent. The signature is Ed25519, whatever the header says.
func (t Token) Sign() string {
	signed := encode(must(json.Marshal(t.Header))) + "." + encode(must(json.Marshal(t.Claims)))
	return signed + "." + encode(ed25519.Sign(t.key, []byte(signed)))
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }
