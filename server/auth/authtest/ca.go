package authtest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// CA is a certificate authority that lasts a day.
type CA struct {
	// PEM is its certificate, and Roots holds only that.
	PEM   string
	Roots *x509.CertPool

	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewCA makes an authority with a new key.
func NewCA() *CA {
	ca := &CA{Roots: x509.NewCertPool(), key: newKey()}
	root := template("test authority")
	root.IsCA, root.KeyUsage = true, x509.KeyUsageCertSign
	der := must(x509.CreateCertificate(rand.Reader, root, root, ca.key.Public(), ca.key))
	ca.certificate, ca.PEM = must(x509.ParseCertificate(der)), encodePEM("CERTIFICATE", der)
	ca.Roots.AddCert(ca.certificate)
	return ca
}

// Issue returns a new certificate for loopback and its key, as PEM. A server or a
// client can use it.
func (ca *CA) Issue() (certPEM, keyPEM string) {
	leaf, key := template("localhost"), newKey()
	leaf.DNSNames, leaf.IPAddresses = []string{"localhost"}, []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}
	leaf.KeyUsage, leaf.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	der := must(x509.CreateCertificate(rand.Reader, leaf, ca.certificate, key.Public(), ca.key))
	return encodePEM("CERTIFICATE", der), encodePEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

// DialOptions make a gRPC client trust the authority, and send the token with
// every call unless it is empty.
func (ca *CA) DialOptions(token string) []grpc.DialOption {
	options := []grpc.DialOption{grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: ca.Roots}))}
	if token != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearer{"authorization": "Bearer " + token}))
	}
	return options
}

type bearer map[string]string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b, nil
}

func (bearer) RequireTransportSecurity() bool { return true }

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func template(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, BasicConstraintsValid: true,
		NotBefore: now.Add(-time.Hour), NotAfter: now.Add(24 * time.Hour),
	}
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
