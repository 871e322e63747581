package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern/signing"
)

const defaultValidity = 90 * 24 * time.Hour

type signCmd struct {
	Dir       string    `arg:"" help:"The bundle's directory."`
	Key       string    `required:"" placeholder:"FILE" help:"The .seed file to sign with."`
	ID        string    `required:"" name:"id" placeholder:"ID" help:"The bundle's name."`
	Revision  uint64    `required:"" placeholder:"N" help:"1 or more. A server takes only a higher one than it has had."`
	NotBefore time.Time `placeholder:"TIME" help:"Start of validity, such as 2027-02-01T00:00:00Z. The default is now."`
	ExpiresAt time.Time `placeholder:"TIME" help:"End of validity. The default is 90 days after its start."`
}

func (c *signCmd) Help() string {
	return `Compiles the directory's policy and, if it would load, writes DIR/bundle.yaml over any earlier one.

Example:

	sluice sign policy --key keys/acme-2027.seed --id acme/billing --revision 12`
}

func (c *signCmd) Run() error {
	signer, err := signing.LoadSigner(c.Key)
	if err != nil {
		return usageError{err}
	}
	terms := bundle.Terms{ID: c.ID, Revision: c.Revision, NotBefore: cmp.Or(c.NotBefore, time.Now())}
	terms.ExpiresAt = cmp.Or(c.ExpiresAt, terms.NotBefore.Add(defaultValidity))
	b, err := signing.Sign(c.Dir, signer, terms)
	if err != nil {
		return usageError{err}
	}
	b.KeyID = signer.KeyID
	showBundle("signed", b)
	fmt.Println("manifest ", filepath.Join(c.Dir, bundle.ManifestName))
	return nil
}

func showBundle(verb string, b *bundle.Bundle) {
	fmt.Printf("%-9s digest=%s counter=%d\n", verb, b.ArtifactDigest, b.Revision)
	fmt.Printf("bundle    id=%s members=%d keyid=%s\n", b.ID, len(b.Contents.Files)-1, b.KeyID)
	fmt.Printf("payload   digest=%s\n", b.PayloadDigest)
	fmt.Printf("valid     %s to %s\n", b.NotBefore.UTC().Format(time.RFC3339), b.ExpiresAt.UTC().Format(time.RFC3339))
}
