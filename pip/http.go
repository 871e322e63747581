package pip

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/internal/yamldoc"
)

// Limits on an http provider's answer.
const (
	maxHeaderBytes = 32 << 10
	maxBodyBytes   = 256 << 10
)

// httpSource reads one record from a JSON API.
type httpSource struct {
	*target
	origin        string
	authorization authorization // nil without one
	extraction    extraction
	client        *fasthttp.HostClient
}

func (r *registrar) httpSource(registration *yamldoc.Mapping) source {
	endpoint := endpointOf(registration)
	refuse(endpoint, "an http provider", "peer_uid")
	urlNode := endpoint.Require("url")
	url := readNetworkURL(urlNode)
	if url.origin == "" {
		return nil // every key would seem unused
	}
	s := &httpSource{
		target: readTarget(urlNode, url.rest, registration.Get("request")),
		origin: url.origin,
		client: &fasthttp.HostClient{
			Addr: url.address, IsTLS: url.secure, Name: "sluice",
			MaxIdemponentCallAttempts: 1,
			ReadBufferSize:            maxHeaderBytes,
			MaxResponseBodySize:       maxBodyBytes,
			DisablePathNormalizing:    true, // it would undo the escaping of keys
			SecureErrorLogMessage:     true,
		},
	}
	s.extraction = readExtraction(registration.Get("response"), s.target)
	if endpoint.Has("auth") {
		s.authorization = r.authorization(endpoint.Get("auth"))
	}
	if url.secure {
		s.client.DialTimeout = dialTLS(r.tls(endpoint.Get("tls"), false))
	} else {
		refuse(endpoint, "a plain http URL", "tls")
		s.client.DialTimeout = dialPlain
	}
	return s
}

func dialPlain(address string, timeout time.Duration) (net.Conn, error) {
	return net.DialTimeout("tcp", address, timeout)
}

// dialTLS shakes hands itself. Left to fasthttp, a handshake reads without a
// deadline, and a silent peer would keep its slot for ever.
func dialTLS(config *tls.Config) fasthttp.DialFuncWithTimeout {
	return func(address string, timeout time.Duration) (net.Conn, error) {
		dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: timeout}, Config: config}
		return dialer.Dial("tcp", address)
	}
}

func (s *httpSource) ask(ctx context.Context, question, _ string) *answer {
	parts := strings.Split(question, " ")
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.SetRequestURI(s.origin + parts[0])
	request.Header.Set("Accept", "application/json")
	if s.authorization != nil {
		credential, err := s.authorization()
		if err != nil {
			return failure(Misconfigured, err)
		}
		request.Header.Set("Authorization", credential)
	}
	deadline, _ := ctx.Deadline()
	err := s.send(request, response, deadline)
	switch code := response.StatusCode(); {
	case err != nil && !time.Now().Before(deadline):
		return failure(Timeout, err)
	case err != nil && !errors.Is(err, fasthttp.ErrBodyTooLarge):
		return failure(Unavailable, err)
	case code == fasthttp.StatusUnauthorized || code == fasthttp.StatusForbidden:
		return failure(Misconfigured, fmt.Errorf("HTTP status %d", code))
	case code == fasthttp.StatusNotFound:
		return noRecord
	case code/100 != 2:
		return failure(Unavailable, fmt.Errorf("HTTP status %d", code))
	case err != nil:
		return failure(Unavailable, err)
	}
	return s.extraction.answer(response.Body(), parts[1:])
}

// send tries again only if a kept connection turns out to have been closed, which
// says nothing about the provider's health.
func (s *httpSource) send(request *fasthttp.Request, response *fasthttp.Response, deadline time.Time) error {
	reused := s.client.IdleConnsCount() > 0
	err := s.client.DoDeadline(request, response, deadline)
	if reused && (errors.Is(err, fasthttp.ErrConnectionClosed) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)) {
		s.client.CloseIdleConnections()
		return s.client.DoDeadline(request, response, deadline)
	}
	return err
}

func (s *httpSource) close() { s.client.CloseIdleConnections() }
