package main

import (
	"errors"
	"net/netip"

	"github.com/sluice/sluice/server"
	"github.com/sluice/sluice/server/proxy/upstream"
)

type proxyFlags struct {
	ProxyAddr        string         `placeholder:"HOST:PORT" help:"Serve agents outside OpenShell. Needs --state-dir."`
	ProxyTLSCertFile string         `name:"proxy-tls-cert-file" placeholder:"FILE" help:"The proxy's certificate chain, as PEM."`
	ProxyTLSKeyFile  string         `name:"proxy-tls-key-file" placeholder:"FILE" help:"Its private key, as PEM."`
	ProxyUpstreams   string         `placeholder:"FILE" help:"YAML that names each Server's credential and private CA."`
	WebAllow         []netip.Prefix `placeholder:"CIDR" help:"Networks beyond the public internet that the web Server may reach."`
	MaxBody          byteSize       `default:"32MiB" placeholder:"SIZE" help:"The largest body that the proxy takes (${default})."`
}

// apply must follow that of the capacity flags.
func (f *proxyFlags) apply(config *server.Config) (err error) {
	switch {
	case f.ProxyAddr == "":
		return nil
	case (f.ProxyTLSCertFile == "") != (f.ProxyTLSKeyFile == ""):
		return errors.New("give both of --proxy-tls-cert-file and --proxy-tls-key-file")
	case f.MaxBody == 0 || config.Pool.Memory > 0 && f.MaxBody > byteSize(config.Pool.Memory/2):
		return errors.New("--max-body must be from 1 byte to half of --memory-budget")
	}
	config.Proxy = server.ProxyConfig{
		Addr: f.ProxyAddr, CertFile: f.ProxyTLSCertFile, KeyFile: f.ProxyTLSKeyFile, MaxBody: int(f.MaxBody), WebAllow: f.WebAllow,
	}
	if f.ProxyUpstreams != "" {
		config.Proxy.Settings, err = upstream.LoadSettings(f.ProxyUpstreams)
	}
	return err
}
