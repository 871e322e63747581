package auth

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/credfile"
)

const (
	jwksPath     = "/.well-known/jwks.json"
	maxJWKSBytes = 64 << 10
	fetchTimeout = 2 * time.Second
)

// gateway is the part of a trust file that says where to ask for keys.
type gateway struct {
	URL            string `toml:"gateway_url"`
	CAFile         string `toml:"gateway_ca_file"`
	ClientCertFile string `toml:"gateway_client_cert_file"`
	ClientKeyFile  string `toml:"gateway_client_key_file"`
	// dir is what the files are relative to.
	dir string
}

func (g *gateway) check() error {
	if *g == (gateway{dir: g.dir}) {
		return nil
	}
	if u, err := url.Parse(g.URL); err != nil || u.Scheme != "https" || u.Host == "" {
		return errors.New("gateway_url must be an https:// URL")
	}
	if (g.ClientCertFile == "") != (g.ClientKeyFile == "") {
		return errors.New("give both gateway_client_cert_file and gateway_client_key_file, or neither")
	}
	_, err := g.tlsConfig()
	return err
}

func (g *gateway) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(g.dir, name)
}

// tlsConfig reads the files afresh, so that their replacements are used.
func (g *gateway) tlsConfig() (*tls.Config, error) {
	config := new(tls.Config)
	if g.CAFile != "" {
		roots, err := file{path: g.path(g.CAFile), maxBytes: maxCertificateBytes}.read()
		if err != nil {
			return nil, fmt.Errorf("gateway_ca_file: %w", err)
		}
		if config.RootCAs, err = credfile.Authorities(roots); err != nil {
			return nil, fmt.Errorf("gateway_ca_file %w", err)
		}
	}
	if g.ClientCertFile != "" {
		contents, err := readAll(keyPair(g.path(g.ClientCertFile), g.path(g.ClientKeyFile)))
		if err != nil {
			return nil, err
		}
		certificate, err := tls.X509KeyPair(contents[0], contents[1])
		if err != nil {
			return nil, fmt.Errorf("gateway_client_cert_file: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// fetchKeys asks the gateway itself. It follows no redirect and no discovery
// document, either of which could lead away from the URL that the operator trusts.
func (g *gateway) fetchKeys(ctx context.Context) (keySet, error) {
	config, err := g.tlsConfig()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(g.URL, "/")+jwksPath, nil)
	if err != nil {
		return nil, err
	}
	client := http.Client{
		Transport:     &http.Transport{TLSClientConfig: config, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the gateway answered with status %d", response.StatusCode)
	}
	document, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxJWKSBytes))
	if err != nil {
		return nil, err
	}
	return parseJWKS(document)
}

type jwk struct {
	Type      string `json:"kty"`
	Curve     string `json:"crv"`
	Algorithm string `json:"alg"`
	Use       string `json:"use"`
	ID        string `json:"kid"`
	X         string `json:"x"`
}

func (k jwk) signsTokens() bool {
	return k.Type == "OKP" && k.Curve == "Ed25519" && (k.Algorithm == "" || k.Algorithm == "EdDSA") && (k.Use == "" || k.Use == "sig")
}

// parseJWKS passes over keys of other kinds, as RFC 7517 asks.
func parseJWKS(document []byte) (keySet, error) {
	var set struct {
		Keys []jwk `json:"keys"`
	}
	if err := json.Unmarshal(document, &set); err != nil {
		return nil, err
	}
	keys := keySet{}
	for _, k := range set.Keys {
		if !k.signsTokens() {
			continue
		}
		key, err := base64.RawURLEncoding.DecodeString(k.X)
		if err != nil || len(key) != ed25519.PublicKeySize || k.ID == "" {
			return nil, errors.New("an Ed25519 key lacks its kid, or an x of 32 bytes")
		}
		if err := keys.add(k.ID, key); err != nil {
			return nil, err
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("the set holds no Ed25519 signing key")
	}
	return keys, nil
}

func (s keySet) add(kid string, key ed25519.PublicKey) error {
	if earlier, taken := s[kid]; taken && !earlier.Equal(key) {
		return fmt.Errorf("two keys have the kid %.64q", kid)
	}
	s[kid] = key
	return nil
}
