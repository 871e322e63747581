package main

import (
	"fmt"

	"github.com/sluice/sluice/govern/signing"
)

type keygenCmd struct {
	KeyID     string `required:"" name:"key-id" placeholder:"ID" help:"The key's name, which each signature carries."`
	OutputDir string `default:"." placeholder:"DIR" help:"Where to write ID.seed and ID.pub (${default})."`
	Force     bool   `help:"Replace a key of that name."`
}

func (c *keygenCmd) Help() string {
	return `Makes an Ed25519 key pair. ID.seed signs bundles and must stay secret. ID.pub goes in each server's --trust-root-dir.

Example:

	sluice keygen --key-id acme-2027 --output-dir keys`
}

func (c *keygenCmd) Run() error {
	seed, public, err := signing.GenerateKey(c.OutputDir, c.KeyID, c.Force)
	if err != nil {
		return usageError{err}
	}
	fmt.Printf("private key  %s\npublic key   %s\n", seed, public)
	return nil
}
