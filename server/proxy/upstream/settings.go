package upstream

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"

	"github.com/sluice/sluice/internal/credfile"
	"github.com/sluice/sluice/internal/urlpart"
	"github.com/sluice/sluice/internal/yamldoc"
)

// Settings are the operator's, by the name of the Server that each is for.
type Settings map[string]*setting

type setting struct {
	// url binds the setting, so that a new bundle cannot send a credential elsewhere.
	url         string
	authorities *x509.CertPool
	// credential is nil if the Server needs none.
	credential *Credential
}

// Credential is a header that proves to a Server who is calling.
type Credential struct {
	Header       string
	scheme, file string
	value        atomic.Pointer[string]
	failing      bool
}

// Value returns the header's present value.
func (c *Credential) Value() string { return *c.value.Load() }

func (c *Credential) set(secret string) {
	c.value.Store(new(strings.TrimSpace(c.scheme + " " + secret)))
}

func (c *Credential) read() error {
	secret, err := credfile.ReadToken(c.file)
	if err == nil {
		c.set(secret)
	}
	return err
}

// reload takes up the credentials that have rotated.
func (s Settings) reload() {
	for name, setting := range s {
		if c := setting.credential; c != nil && c.file != "" {
			err := c.read()
			if err != nil && !c.failing {
				slog.Error("keeping the old credential", "server", name, "error", err)
			}
			c.failing = err != nil
		}
	}
}

// LoadSettings reads the operator's file, and reports all of its mistakes together.
func LoadSettings(path string) (Settings, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	settings := Settings{}
	var problems yamldoc.Problems
	for document := range yamldoc.Documents(path, data, &problems) {
		for name, node := range document.Fields("servers").Require("servers").Mapping().All() {
			if settings[name] != nil {
				node.Report(fmt.Sprintf("%q has settings already", name), "keep one entry for each Server")
			}
			settings[name] = readSetting(node, filepath.Dir(path))
		}
	}
	return settings, problems.Err()
}

func readSetting(node yamldoc.Node, dir string) *setting {
	fields := node.Fields("url", "header", "scheme", "file", "env", "ca_file")
	path := func(key string) string {
		name := fields.Get(key).Text().Value
		if name == "" || filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(dir, name)
	}
	s := new(setting)
	if text := fields.Require("url").Text(); text.OK() {
		if address, err := url.Parse(text.Value); err == nil && address.Host != "" {
			s.url = canonical(address)
		} else {
			fields.Get("url").Report("this is not a URL", "copy the url of the Server")
		}
	}
	var err error
	if s.authorities, err = credfile.ReadAuthorities(path("ca_file")); err != nil {
		fields.Get("ca_file").Report(err.Error(), "name a file of PEM certificates")
	}
	switch file, variable := path("file"), fields.Get("env").Text().Value; {
	case (file == "") != (variable == ""):
		s.credential = readCredential(fields, file, variable)
	case file != "" || fields.Has("header") || fields.Has("scheme"):
		node.Report("a credential needs one source", "give one of file and env")
	}
	return s
}

func readCredential(fields *yamldoc.Mapping, file, variable string) *Credential {
	c := &Credential{Header: fields.Get("header").Text().Or("Authorization").Value, file: file}
	if !httpguts.ValidHeaderFieldName(c.Header) {
		fields.Get("header").Report(fmt.Sprintf("%q is not a header name", c.Header), "use letters, digits and hyphens, without a colon")
	}
	if strings.EqualFold(c.Header, "Authorization") {
		c.scheme = "Bearer"
	}
	if c.scheme = fields.Get("scheme").Text().Or(c.scheme).Value; c.scheme != "" && !httpguts.ValidHeaderFieldName(c.scheme) {
		fields.Get("scheme").Report("the scheme is not one word", `write such as Basic, or "" for none`)
	}
	if file != "" {
		if err := c.read(); err != nil {
			fields.Get("file").Report(err.Error(), "name a file that holds only the secret")
		}
	} else if secret := strings.TrimSpace(os.Getenv(variable)); secret != "" && httpguts.ValidHeaderFieldValue(secret) {
		c.set(secret)
	} else {
		fields.Get("env").Report(variable+" does not hold a secret on one line", "set it in the environment of sluice serve")
	}
	return c
}

// canonical spells alike the URLs that name one place.
func canonical(address *url.URL) string {
	path := strings.TrimSuffix(urlpart.Path(address.EscapedPath()), "/")
	return address.Scheme + "://" + dialAddress(address) + path
}

// Port returns the port of an http or https URL, even one that leaves it out.
func Port(address *url.URL) string {
	if address.Scheme == "http" {
		return cmp.Or(address.Port(), "80")
	}
	return cmp.Or(address.Port(), "443")
}
