package main

import (
	"errors"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern/signing"
)

type verifyCmd struct {
	Manifest     string `arg:"" help:"The signed manifest, or the directory that holds it."`
	TrustRootDir string `apf:"" required:"" placeholder:"DIR" help:"Public keys, one of which must have signed the bundle."`
}

func (c *verifyCmd) Help() string {
	return `Checks the signature, each member's digest and the validity, and compiles the policy. Exits with 1 if verification fails, and with 2 if the policy does not compile or a path is wrong.

Example:

	sluice verify policy/bundle.yaml --trust-root-dir trust-roots`
}

func (c *verifyCmd) Run() error {
	trust, err := bundle.LoadTrustRoots(c.TrustRootDir)
	if err != nil {
		return usageError{err}
	}
	b, err := signing.Verify(c.Manifest, trust)
	if _, rejected := errors.AsType[*bundle.Rejection](err); rejected {
		return err
	} else if err != nil {
		return usageError{err}
	}
	showBundle("verified", b)
	return nil
}
