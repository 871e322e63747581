package main

import (
	"fmt"

	"github.com/sluice/sluice/server"
	"github.com/sluice/sluice/server/auth"
)

type endpointFlags struct {
	Addr                   string `apf:"" placeholder:"HOST:PORT" help:"Where to listen."`
	TLSCertFile            string `apf:"" name:"tls-cert-file" placeholder:"FILE" help:"The listener's certificate chain, as PEM."`
	TLSKeyFile             string `apf:"" name:"tls-key-file" placeholder:"FILE" help:"Its private key, as PEM."`
	AuthTrustFile          string `apf:"" placeholder:"FILE" help:"TOML that says whose tokens to accept."`
	AllowInsecureTransport bool   `apf:"" help:"Serve without TLS or a check of the caller."`
}

func (f *endpointFlags) apply(endpoint *server.Endpoint, name string) error {
	files := auth.Files{Cert: f.TLSCertFile, Key: f.TLSKeyFile, Trust: f.AuthTrustFile}
	prefix := "--openshell-" + name
	fileFlags := fmt.Sprintf("%[1]s-tls-cert-file, %[1]s-tls-key-file and %[1]s-auth-trust-file", prefix)
	switch hasFiles := files != (auth.Files{}); {
	case hasFiles && f.AllowInsecureTransport:
		return fmt.Errorf("%s-allow-insecure-transport cannot go with %s", prefix, fileFlags)
	case hasFiles && (files.Cert == "" || files.Key == "" || files.Trust == ""):
		return fmt.Errorf("give all of %s", fileFlags)
	case f.Addr != "" && !hasFiles && !f.AllowInsecureTransport:
		return fmt.Errorf("the %s has no TLS\nhint: give %s\nhint: or add %s-allow-insecure-transport, on a network that only OpenShell can reach", name, fileFlags, prefix)
	}
	*endpoint = server.Endpoint{Addr: f.Addr, Files: files, Insecure: f.AllowInsecureTransport}
	return nil
}
