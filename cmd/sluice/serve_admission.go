package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/server"
)

// minDocumentTTL lets a token, whose times are whole seconds, outlast its own admission.
const minDocumentTTL = 4 * time.Second

type admissionFlags struct {
	DocumentName              string `default:"default" placeholder:"NAME" help:"The SandboxPolicy for every sandbox, in a bundle without SandboxBindings (${default})."`
	DocumentSigningKey        string `apf:"" placeholder:"FILE" help:"The seed that signs provenance tokens, in place of the state directory's. Servers behind one gateway must share it."`
	DocumentKeyID             string `apf:"" name:"document-key-id" default:"apf-dev" placeholder:"ID" help:"The name of that key in tokens and in the JWKS (${default})."`
	DocumentTTLSecs           uint32 `apf:"" name:"document-ttl-secs" placeholder:"N" help:"Seconds for which a provenance token is valid. The refresher renews it in time. With 0, the default, it never expires."`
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
	if admission.TTL = time.Duration(f.DocumentTTLSecs) * time.Second; admission.TTL != 0 && admission.TTL < minDocumentTTL {
		return fmt.Errorf("--document-ttl-secs must be 0, or at least %.0f", minDocumentTTL.Seconds())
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
