package main

import (
	"fmt"

	"github.com/sluice/sluice/server"
)

type endpointFlags struct {
	Addr                   string `apf:"" placeholder:"HOST:PORT" help:"Where to listen."`
	AllowInsecureTransport bool   `apf:"" help:"Serve without TLS or a check of the caller."`
}

func (f *endpointFlags) apply(endpoint *server.Endpoint, name string) error {
	if f.Addr != "" && !f.AllowInsecureTransport {
		return fmt.Errorf("the %[1]s has no TLS\nhint: add --openshell-%[1]s-allow-insecure-transport, on a network that only OpenShell can reach", name)
	}
	*endpoint = server.Endpoint{Addr: f.Addr, Insecure: f.AllowInsecureTransport}
	return nil
}
