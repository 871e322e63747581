package source

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func secret() (string, error) { return "secret", nil }

func TestWhichURLsAreAccepted(t *testing.T) {
	for address, want := range map[string]bool{
		"https://policy.example/b.tgz": true, "http://127.0.0.1:8/b": true, "http://[::1]/b": true, "HTTP://LocalHost/b": true,
		"http://policy.example/b": false, "http://localhost.example/b": false, "http://127.0.0.1@policy.example/b": false,
		"policy.example/b": false, "file:///b": false, "https:///b": false,
	} {
		if _, err := NewURL(address, secret, nil); (err == nil) != want {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func pollOnce(t *testing.T, server *httptest.Server) error {
	t.Cleanup(server.Close)
	authorities := x509.NewCertPool()
	if server.TLS != nil {
		authorities.AddCert(server.Certificate())
	}
	source, err := NewURL(server.URL+"/b?signature=secret", secret, authorities)
	must(t, err)
	if _, err = source.Poll(t.Context()); strings.Contains(fmt.Sprint(err), "secret") {
		t.Errorf("the error tells too much: %v", err)
	}
	return err
}

func TestRedirectsKeepSecrets(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if strings.Contains(fmt.Sprint(r.Header), "secret") {
			t.Errorf("another server got %v", r.Header)
		}
	}))
	defer other.Close()
	away := http.RedirectHandler(other.URL, http.StatusFound)
	must(t, pollOnce(t, httptest.NewServer(away)))
	for want, server := range map[string]*httptest.Server{
		"away from https": httptest.NewTLSServer(away),
		"5 redirects":     httptest.NewServer(http.RedirectHandler("/again", http.StatusFound)),
	} {
		if err := pollOnce(t, server); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDownloadsAreBounded(t *testing.T) {
	announced := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(maxDownloadBytes+1))
	}
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for chunk, err := make([]byte, 1<<20), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	}
	for _, handler := range []http.HandlerFunc{announced, endless} {
		if err := pollOnce(t, httptest.NewServer(handler)); !strings.Contains(fmt.Sprint(err), string(ArchiveTooLarge)) {
			t.Errorf("got %v", err)
		}
	}
}

func TestModificationTimeCountsOnlyOnceItsSecondIsOver(t *testing.T) {
	const modified = "Mon, 01 Feb 2027 00:00:00 GMT"
	for date, want := range map[string]string{modified: "", "": "", "Mon, 01 Feb 2027 00:00:01 GMT": modified} {
		if got := conditionsFor(http.Header{"Last-Modified": {modified}, "Date": {date}}).Get("If-Modified-Since"); got != want {
			t.Errorf("sent at %q: %q", date, got)
		}
	}
}
