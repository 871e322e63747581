package refresh

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/govern/refresh/gatewaytest"
	"github.com/sluice/sluice/internal/wire/datamodelv1"
	pb "github.com/sluice/sluice/internal/wire/openshellv1"
)

func write(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// selfSigned returns one file that holds a loopback certificate and its key.
func selfSigned(t *testing.T) string {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return write(t, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...))
}

func TestMutualTLSAndARotatingToken(t *testing.T) {
	own, stranger, token := selfSigned(t), selfSigned(t), write(t, []byte("\ufefffirst\r\n"))
	config, err := (&Access{CAFile: own}).tlsConfig()
	must(t, err)
	certificate, err := tls.LoadX509KeyPair(own, own)
	must(t, err)
	bearers := make(chan string, 10)
	url := "https://" + new(gatewaytest.Gateway).Serve(t,
		grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{certificate}, ClientCAs: config.RootCAs, ClientAuth: tls.RequireAndVerifyClientCert})),
		grpc.UnaryInterceptor(func(ctx context.Context, r any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			bearers <- strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ",")
			return next(ctx, r)
		}))
	dial := func(access Access) *Gateway {
		gateway, err := Dial(access)
		must(t, err)
		t.Cleanup(func() { gateway.Close() })
		return gateway
	}

	gateway := dial(Access{URL: url, CAFile: own, CertFile: own, KeyFile: own, TokenFile: token})
	for _, want := range []string{"Bearer first", "Bearer second"} {
		driver, err := gateway.ComputeDriver(t.Context())
		if must(t, err); driver != "docker" || <-bearers != want {
			t.Errorf("driver %q, or not %q", driver, want)
		}
		must(t, os.WriteFile(token, []byte("second"), 0o600))
	}
	for _, access := range []Access{{URL: url, CAFile: own}, {URL: url, CAFile: stranger, CertFile: own, KeyFile: own}} {
		if _, err := dial(access).ComputeDriver(t.Context()); err == nil {
			t.Errorf("connected with %+v", access)
		}
	}
}

// Dial does not connect, so none of these reaches the network.
func TestDialChecksItsSettings(t *testing.T) {
	junk := write(t, []byte("two words"))
	for access, want := range map[Access]string{
		{URL: "http://localhost:1/"}:                              "",
		{URL: "http://[::1]:1"}:                                   "",
		{URL: "https://gateway.example"}:                          "",
		{URL: "http://gateway.example", AllowInsecure: true}:      "",
		{URL: "http://gateway.example"}:                           "loopback only",
		{URL: "http://127.0.0.1.example"}:                         "loopback only",
		{URL: "gateway.example:443"}:                              "must have the form",
		{URL: "https://me:secret@gateway.example"}:                "must have the form",
		{URL: "https://gateway.example/api"}:                      "must have the form",
		{URL: "http://localhost", CAFile: junk}:                   "https://",
		{URL: "https://localhost", CAFile: junk}:                  "no PEM certificate",
		{URL: "https://localhost", CertFile: junk, KeyFile: junk}: "client certificate",
		{URL: "https://localhost", TokenFile: junk}:               "one token",
	} {
		gateway, err := Dial(access)
		if err == nil {
			gateway.Close()
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", access, err, want)
		}
	}
}

// The stand-in shares the generated types, so OpenShell's field numbers are pinned here.
func TestWireFormat(t *testing.T) {
	lab := &datamodelv1.WorkspaceSelector{Selection: &datamodelv1.WorkspaceSelector_Workspace{Workspace: "w"}}
	annotations := map[string]string{"k": "v"}
	meta := &datamodelv1.ObjectMeta{Id: "i", Name: "n", ResourceVersion: 7, Annotations: annotations, Workspace: "w"}
	for encoded, want := range map[string]proto.Message{
		"\x08\x64\x12\x01t\x22\x02\x12\x00": &pb.ListSandboxesRequest{PageSize: 100, PageToken: "t", WorkspaceScope: allWorkspaces},
		"\x0a\x01n\x12\x03\x0a\x01w":        &pb.GetSandboxRequest{Name: "n", WorkspaceScope: lab},
		"\x2a\x06\x0a\x01k\x12\x01v":        &pb.UpdateConfigResponse{Annotations: annotations},
		"\x0a\x01n\x40\x07\x4a\x06\x0a\x01k\x12\x01v\x52\x03\x0a\x01w": &pb.UpdateConfigRequest{
			Sandbox: "n", ExpectedResourceVersion: 7, Annotations: annotations, WorkspaceScope: lab,
		},
		"\x0a\x13\x0a\x01i\x12\x01n\x28\x07\x32\x06\x0a\x01k\x12\x01v\x3a\x01w\x1a\x02\x30\x02": &pb.Sandbox{
			Metadata: meta, Status: &pb.SandboxStatus{Phase: ready},
		},
	} {
		got := want.ProtoReflect().New().Interface()
		if err := proto.Unmarshal([]byte(encoded), got); err != nil || !proto.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}
