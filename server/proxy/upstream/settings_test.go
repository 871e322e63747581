package upstream

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/compile"
)

func load(t *testing.T, entry string) (Settings, error) {
	t.Helper()
	t.Setenv("API_SECRET", "s3 \n")
	path := filepath.Join(t.TempDir(), "upstreams.yaml")
	if err := os.WriteFile(path, []byte("servers:\n  api: "+entry), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadSettings(path)
}

func TestCredentials(t *testing.T) {
	for fields, want := range map[string]string{
		``:                  "Authorization: Bearer s3",
		`scheme: Basic`:     "Authorization: Basic s3",
		`scheme: ""`:        "Authorization: s3",
		`header: x-api-key`: "x-api-key: s3",
	} {
		settings, err := load(t, `{url: "https://a.example", env: API_SECRET, `+fields+`}`)
		if err != nil {
			t.Fatal(err)
		}
		if c := settings["api"].credential; c.Header+": "+c.Value() != want {
			t.Errorf("%s gives %s: %s", fields, c.Header, c.Value())
		}
	}
}

func TestMistakesInSettings(t *testing.T) {
	const at = `url: "https://a.example", `
	for fields, want := range map[string]string{
		`env: API_SECRET`:                      "url",
		`url: a.example`:                       "not a URL",
		at + `header: x`:                       "one of file and env",
		at + `env: API_SECRET, file: x`:        "one of file and env",
		at + `env: API_UNSET`:                  "API_UNSET",
		at + `file: absent`:                    "absent",
		at + `ca_file: upstreams.yaml`:         "no PEM",
		at + `env: API_SECRET, header: "a: b"`: "not a header name",
		at + `env: API_SECRET, scheme: "a\nb"`: "not one word",
		at + `secret: s3`:                      "secret",
	} {
		if _, err := load(t, "{"+fields+"}"); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "upstreams.yaml:2:") {
			t.Errorf("%s: %v, want %s", fields, err, want)
		}
	}
}

func TestSettingsAreBoundToTheirURL(t *testing.T) {
	settings, err := load(t, `{url: "https://a.example/v1", env: API_SECRET}`)
	if err != nil {
		t.Fatal(err)
	}
	hosts := NewHosts(settings, nil)
	for text, want := range map[string]error{
		"https://A.example.:443/v1/": nil,
		"http://a.example:443/v1":    ErrRebound, "https://a.example:8443/v1": ErrRebound,
		"https://b.example/v1": ErrRebound, "https://a.example": ErrRebound,
	} {
		address, _ := url.Parse(text)
		if _, err := hosts.Server(&compile.Server{Name: "api", URL: address}); !errors.Is(err, want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
