package refresh

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sluice/sluice/internal/credfile"
	"github.com/sluice/sluice/internal/urlpart"
	"github.com/sluice/sluice/internal/version"
	pb "github.com/sluice/sluice/internal/wire/openshellv1"
)

const (
	connectTimeout = 10 * time.Second
	callTimeout    = 15 * time.Second
	// maxResponseBytes has room for a page of sandboxes, each with its policy.
	maxResponseBytes = 128 << 20
)

// Access says how to reach an OpenShell gateway.
type Access struct {
	URL string
	// AllowInsecure permits plain http beyond loopback.
	AllowInsecure bool
	// CAFile replaces the system's roots.
	CAFile string
	// CertFile and KeyFile are read for each connection, and TokenFile for each call.
	CertFile, KeyFile, TokenFile string
}

// Gateway is a connection to an OpenShell gateway.
type Gateway struct {
	conn   *grpc.ClientConn
	client pb.OpenShellClient
}

// Dial checks the URL and the files. It connects on first use.
func Dial(access Access) (*Gateway, error) {
	address, transport, err := access.transport()
	if err != nil {
		return nil, err
	}
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = connectTimeout
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithUserAgent("sluice/" + version.String()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: connectTimeout}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResponseBytes)),
		grpc.WithUnaryInterceptor(limitCall),
	}
	if token := tokenFile(access.TokenFile); token != "" {
		if _, err := token.GetRequestMetadata(context.Background()); err != nil {
			return nil, err
		}
		options = append(options, grpc.WithPerRPCCredentials(token))
	}
	conn, err := grpc.NewClient("passthrough:///"+address, options...)
	if err != nil {
		return nil, err
	}
	return &Gateway{conn, pb.NewOpenShellClient(conn)}, nil
}

func limitCall(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return invoke(ctx, method, request, reply, conn, options...)
}

// Close ends the connection.
func (g *Gateway) Close() error { return g.conn.Close() }

// ComputeDriver returns the name of the gateway's one compute driver.
func (g *Gateway) ComputeDriver(ctx context.Context) (string, error) {
	info, err := g.client.GetGatewayInfo(ctx, &pb.GetGatewayInfoRequest{})
	if err != nil {
		return "", err
	}
	drivers := info.GetComputeDrivers()
	if len(drivers) != 1 || drivers[0].GetName() == "" {
		return "", fmt.Errorf("the gateway names no one compute driver, but %d", len(drivers))
	}
	return drivers[0].GetName(), nil
}

func (a *Access) transport() (address string, _ credentials.TransportCredentials, _ error) {
	u, err := url.Parse(a.URL)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery != "" {
		return "", nil, errors.New("the URL must have the form https://HOST:PORT")
	}
	if u.Scheme == "https" {
		config, err := a.tlsConfig()
		return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443")), credentials.NewTLS(config), err
	}
	switch {
	case a.CAFile+a.CertFile+a.KeyFile != "":
		err = errors.New("certificates need a URL that starts with https://")
	case !a.AllowInsecure && !urlpart.IsLoopback(u.Hostname()):
		err = errors.New("plain http is for loopback only\nhint: use https, or give --openshell-gateway-allow-insecure-transport")
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "80")), insecure.NewCredentials(), err
}

func (a *Access) tlsConfig() (*tls.Config, error) {
	roots, err := credfile.ReadAuthorities(a.CAFile)
	config := &tls.Config{RootCAs: roots}
	if err != nil || a.CertFile+a.KeyFile == "" {
		return config, err
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := tls.LoadX509KeyPair(a.CertFile, a.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("client certificate: %w", err)
		}
		return &certificate, nil
	}
	_, err = config.GetClientCertificate(nil)
	return config, err
}

// tokenFile is the path of a bearer token, as credentials.PerRPCCredentials.
type tokenFile string

func (f tokenFile) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	token, err := credfile.ReadToken(string(f))
	return map[string]string{"authorization": "Bearer " + token}, err
}

// RequireTransportSecurity is false since Dial has judged the URL already.
func (tokenFile) RequireTransportSecurity() bool { return false }
