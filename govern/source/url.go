package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern/archive"
	"github.com/sluice/sluice/internal/urlpart"
	"github.com/sluice/sluice/internal/version"
)

const (
	maxDownloadBytes = 64 << 20
	maxRedirects     = 5
	headerTimeout    = 10 * time.Second
	downloadTimeout  = time.Minute

	packHint = "publish the bundle's directory, with no links in it, as in: tar -czf bundle.tar.gz -C DIR ."
)

// URL is an archive of a bundle on a web server.
type URL struct {
	url string
	// name is the URL without the parts that may hold a secret.
	name   string
	token  func() (string, error)
	client *http.Client

	packed []byte
	// conditions make the server send the archive only if it is not the one held.
	conditions http.Header
}

// NewURL returns the source at an https URL, or an http URL on loopback. It asks
// token for a bearer token before each request, and sends none if that is empty.
// With nil authorities, those of the system vouch for the server.
func NewURL(address string, token func() (string, error), authorities *x509.CertPool) (*URL, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, withoutURL(err)
	}
	if err := checkScheme(parsed); err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	transport.ResponseHeaderTimeout = headerTimeout
	transport.DisableCompression = true // some stores label a .tar.gz as an encoded .tar
	return &URL{
		url: address, name: parsed.Host + parsed.EscapedPath(), token: token,
		client: &http.Client{Transport: transport, Timeout: downloadTimeout, CheckRedirect: checkRedirect},
	}, nil
}

func checkScheme(u *url.URL) error {
	if u.Scheme == "https" && u.Hostname() != "" || u.Scheme == "http" && urlpart.IsLoopback(u.Hostname()) {
		return nil
	}
	return errors.New("the URL must start with https://, or with http:// for loopback only")
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	switch {
	case len(via) > maxRedirects:
		return fmt.Errorf("more than %d redirects", maxRedirects)
	case first.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("redirected away from https")
	case next.URL.Host != first.Host:
		// The client by itself would pass these to subdomains and other ports.
		next.Header.Del("Authorization")
		next.Header.Del("Referer")
	}
	return checkScheme(next.URL)
}

func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

// Poll implements [Source].
func (u *URL) Poll(ctx context.Context) (bool, error) {
	response, err := u.get(ctx)
	if err != nil {
		return false, u.reject(Unavailable, withoutURL(err).Error(), "check the URL, and that this machine trusts the server's certificate")
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified && u.conditions != nil {
		return false, nil
	}
	packed, err := u.download(response)
	if err != nil {
		return false, err
	}
	changed := u.packed == nil || !bytes.Equal(packed, u.packed)
	u.packed, u.conditions = packed, conditionsFor(response.Header)
	return changed, nil
}

func (u *URL) get(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.url, nil)
	if err != nil {
		return nil, err
	}
	token, err := u.token()
	if err != nil {
		return nil, err
	}
	if u.conditions != nil {
		request.Header = u.conditions.Clone()
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	request.Header.Set("User-Agent", "sluice/"+version.String())
	return u.client.Do(request)
}

func (u *URL) download(response *http.Response) ([]byte, error) {
	if response.StatusCode != http.StatusOK {
		return nil, u.reject(Unavailable, fmt.Sprint("the server answered ", response.StatusCode), "check the URL and the token")
	}
	tooLarge := u.reject(ArchiveTooLarge, fmt.Sprintf("the download exceeds %d MiB", maxDownloadBytes>>20), packHint)
	if response.ContentLength > maxDownloadBytes {
		return nil, tooLarge
	}
	packed, err := io.ReadAll(io.LimitReader(response.Body, maxDownloadBytes+1))
	switch {
	case err != nil:
		return nil, u.reject(DownloadTruncated, fmt.Sprintf("the download broke off after %d bytes: %v", len(packed), err), "check the server and the network")
	case len(packed) > maxDownloadBytes:
		return nil, tooLarge
	}
	return packed, nil
}

// conditionsFor returns the headers that ask whether a response is still current, or nil.
func conditionsFor(response http.Header) http.Header {
	if tag := response.Get("ETag"); tag != "" {
		return http.Header{"If-None-Match": {tag}}
	}
	// A time in whole seconds would hide a second change within the same second.
	modified, err := http.ParseTime(response.Get("Last-Modified"))
	sent, _ := http.ParseTime(response.Get("Date"))
	if err != nil || !modified.Before(sent) {
		return nil
	}
	return http.Header{"If-Modified-Since": {response.Get("Last-Modified")}}
}

// Read implements [Source].
func (u *URL) Read(_ context.Context, opener bundle.Opener) (*bundle.Bundle, error) {
	contents, err := archive.Unpack(u.packed)
	if err == nil {
		return opener.Contents(contents, u.name)
	}
	code := ArchiveCorrupt
	switch {
	case errors.Is(err, archive.ErrUnsafe):
		code = ArchiveUnsafe
	case errors.Is(err, archive.ErrTooLarge):
		code = ArchiveTooLarge
	default:
		u.conditions = nil // the damage may have been done on the way
	}
	rejection := u.reject(code, err.Error(), packHint)
	rejection.Bundle.ArtifactDigest = fmt.Sprintf("%x", sha256.Sum256(u.packed))
	return nil, rejection
}

func (u *URL) reject(code bundle.Code, message, hint string) *bundle.Rejection {
	return bundle.Reject(code, bundle.Position{File: u.name}, message, hint)
}
