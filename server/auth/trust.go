package auth

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/pelletier/go-toml/v2"
)

const (
	issuerPrefix    = "openshell-gateway:"
	maxLifetimeSecs = 3600
	maxLeewaySecs   = 300
)

// trust is a trust file: APF's, with keys added for a JWKS and its refresh.
type trust struct {
	Issuer          string `toml:"issuer"`
	Audience        string `toml:"audience"`
	MaxLifetimeSecs int    `toml:"max_lifetime_secs"`
	LeewaySecs      *int   `toml:"leeway_secs"`

	KID          string `toml:"kid"`
	PublicKeyPEM string `toml:"public_key_pem"`
	JWKS         string `toml:"jwks"`
	gateway

	keys keySet
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// leeway returns for how long before iat and after exp a token holds. By default
// only the start is lenient: OpenShell uses a token at once, but renews it early.
func (t *trust) leeway() (early, late time.Duration) {
	if t.LeewaySecs == nil {
		return time.Minute, 0
	}
	return seconds(*t.LeewaySecs), seconds(*t.LeewaySecs)
}

func parseTrust(path string, content []byte) (*trust, error) {
	t := &trust{MaxLifetimeSecs: maxLifetimeSecs, dir: filepath.Dir(path)}
	content = bytes.TrimPrefix(content, []byte("\uFEFF"))
	if err := toml.NewDecoder(bytes.NewReader(content)).DisallowUnknownFields().Decode(t); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			return nil, fmt.Errorf("line %d: %s", line, strings.TrimSpace(strings.Join(located.Key(), ".")+" "+located.Error()))
		}
		return nil, err
	}
	return t, errors.Join(t.checkClaims(), t.readKeys(), t.check())
}

func (t *trust) checkClaims() error {
	switch id, named := strings.CutPrefix(t.Issuer, issuerPrefix); {
	case !named || id == "":
		return fmt.Errorf("issuer must be %q followed by the gateway's id", issuerPrefix)
	case t.Audience == "":
		return errors.New("audience is missing\nhint: OpenShell's default is urn:openshell:extension:middleware:NAME or urn:openshell:extension:interceptor:NAME")
	case t.MaxLifetimeSecs < 1 || t.MaxLifetimeSecs > maxLifetimeSecs:
		return fmt.Errorf("max_lifetime_secs must be from 1 to %d", maxLifetimeSecs)
	case t.LeewaySecs != nil && (*t.LeewaySecs < 0 || *t.LeewaySecs > maxLeewaySecs):
		return fmt.Errorf("leeway_secs must be from 0 to %d", maxLeewaySecs)
	}
	return nil
}

func (t *trust) readKeys() (err error) {
	if t.keys = (keySet{}); t.JWKS != "" {
		if t.keys, err = parseJWKS([]byte(t.JWKS)); err != nil {
			return fmt.Errorf("jwks: %w", err)
		}
		if t.KID == "" && t.PublicKeyPEM == "" {
			return nil
		}
	}
	if t.KID == "" || t.PublicKeyPEM == "" {
		return errors.New("give both kid and public_key_pem, or jwks")
	}
	key, err := jwt.ParseEdPublicKeyFromPEM([]byte(t.PublicKeyPEM))
	if err != nil {
		return errors.New("public_key_pem is not an Ed25519 public key\nhint: paste the gateway's public.pem, with no line indented")
	}
	return t.keys.add(t.KID, key.(ed25519.PublicKey))
}
