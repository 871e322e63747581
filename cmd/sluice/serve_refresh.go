package main

import (
	"errors"
	"time"

	"github.com/sluice/sluice/govern/refresh"
	"github.com/sluice/sluice/server"
)

type refreshFlags struct {
	URL           string `apf:"" name:"openshell-gateway-url" placeholder:"URL" help:"Keep this OpenShell gateway's sandboxes and provider profiles up to date."`
	CAFile        string `name:"openshell-gateway-ca-file" placeholder:"FILE" help:"Roots for the gateway's certificate, in place of the system's."`
	CertFile      string `name:"openshell-gateway-tls-cert-file" placeholder:"FILE" help:"A client certificate to show the gateway."`
	KeyFile       string `name:"openshell-gateway-tls-key-file" placeholder:"FILE" help:"Its private key."`
	TokenFile     string `name:"openshell-gateway-token-file" placeholder:"FILE" help:"A bearer token for the gateway, read for each call."`
	AllowInsecure bool   `name:"openshell-gateway-allow-insecure-transport" help:"Allow a plain http URL beyond loopback."`
	PeriodSecs    uint32 `name:"bundle-refresh-interval-secs" default:"300" placeholder:"N" help:"The most seconds between two passes over the gateway (${default})."`
}

func (f *refreshFlags) apply(config *server.Config) error {
	access := refresh.Access{
		URL: f.URL, AllowInsecure: f.AllowInsecure, CAFile: f.CAFile, CertFile: f.CertFile, KeyFile: f.KeyFile, TokenFile: f.TokenFile,
	}
	switch {
	case f.URL == "" && access != refresh.Access{}:
		return errors.New("the --openshell-gateway flags need --openshell-gateway-url")
	case (f.CertFile == "") != (f.KeyFile == ""):
		return errors.New("give both of --openshell-gateway-tls-cert-file and --openshell-gateway-tls-key-file, or neither")
	case f.PeriodSecs == 0:
		return errors.New("--bundle-refresh-interval-secs must be at least 1\nhint: to turn the refresher off, leave out --openshell-gateway-url")
	}
	config.Admission.Refresh = server.RefreshConfig{Gateway: access, Period: time.Duration(f.PeriodSecs) * time.Second}
	return nil
}
