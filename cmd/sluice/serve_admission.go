package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/server"
)

type admissionFlags struct {
	DocumentName              string `default:"default" placeholder:"NAME" help:"The SandboxPolicy for every sandbox, in a bundle without SandboxBindings (${default})."`
	DocumentSigningKey        string `apf:"" placeholder:"FILE" help:"The seed that signs provenance tokens, in place of the state directory's. Servers behind one gateway must share it."`
	DocumentKeyID             string `apf:"" name:"document-key-id" default:"apf-dev" placeholder:"ID" help:"The name of that key in tokens and in the JWKS (${default})."`
	OpenshellComputeDriver    string `apf:"" placeholder:"NAME" help:"The gateway's compute driver, such as podman. Without it, the gateway is asked."`
	OpenshellRefresherSubject string `placeholder:"SUBJECT" help:"The user that the gateway takes the refresher for. Nobody else may then vouch for a sandbox's creator."`

	Refresh refreshFlags `embed:""`
}

func (f *admissionFlags) apply(config *server.Config) error {
	admission := &config.Admission
	admission.DocumentName, admission.KeyID = f.DocumentName, f.DocumentKeyID
	admission.ComputeDriver, admission.RefresherSubject = f.OpenshellComputeDriver, f.OpenshellRefresherSubject
	if f.DocumentKeyID == "" {
		return errors.New("--document-key-id is empty")
	}
	if f.DocumentSigningKey != "" {
		seed, err := os.ReadFile(f.DocumentSigningKey)
		if err == nil {
			admission.SigningKey, err = bundle.ParseSeed(seed)
		}
		if err != nil {
			return fmt.Errorf("--document-signing-key: %w", err)
		}
	}
	return f.Refresh.apply(config)
}
