package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/govern"
	"github.com/sluice/sluice/govern/source"
	"github.com/sluice/sluice/govern/state"
	"github.com/sluice/sluice/internal/credfile"
)

type policyFlags struct {
	BundlePath                   string        `apf:"" placeholder:"PATH" help:"The bundle's directory or manifest, which is watched."`
	BundleSourceURL              string        `apf:"" name:"bundle-source-url" placeholder:"URL" help:"The bundle as a .tar.gz or .tar.zst, which is polled."`
	BundleSourceTokenFile        string        `apf:"" placeholder:"FILE" help:"A bearer token for that URL, read at each poll."`
	BundleSourceToken            string        `apf:"" placeholder:"TOKEN" help:"The token itself. Set it by its variable, which other users cannot see."`
	BundleSourceCAFile           string        `name:"bundle-source-ca-file" placeholder:"FILE" help:"PEM certificates to trust for that URL, in place of those of the system."`
	BundleSourcePollIntervalSecs uint32        `apf:"BUNDLE_SOURCE_POLL_INTERVAL" default:"30" placeholder:"N" help:"Seconds between polls of that URL (${default}). With 0, only a refresh polls."`
	TrustRootDir                 string        `apf:"" placeholder:"DIR" help:"Public keys, one of which must have signed the bundle. The directory is watched."`
	Unsigned                     bool          `help:"Load bundles without checking a signature or a revision."`
	StateDir                     string        `placeholder:"DIR" help:"Where the highest revision, the last good bundle and the server's keys are kept."`
	ExpiryGrace                  time.Duration `placeholder:"DURATION" help:"How long a bundle goes on deciding after it has expired (0s)."`
}

func (f *policyFlags) check() error {
	switch {
	case (f.BundlePath == "") == (f.BundleSourceURL == ""):
		return errors.New("give one of --bundle-path and --bundle-source-url")
	case f.Unsigned == (f.TrustRootDir != ""):
		return errors.New("give one of --trust-root-dir and --unsigned")
	case f.ExpiryGrace < 0 || f.ExpiryGrace > maxExpiryGrace:
		return fmt.Errorf("--expiry-grace must be from 0 to %s", maxExpiryGrace)
	}
	return nil
}

const maxExpiryGrace = 365 * 24 * time.Hour

func (f *policyFlags) keeper() (_ *govern.Keeper, err error) {
	config := govern.Config{Source: source.NewPath(f.BundlePath), PollInterval: source.WatchInterval, TrustRootDir: f.TrustRootDir}
	config.SourceWeakness = f.sourceWeakness()
	if f.BundleSourceURL != "" {
		config.PollInterval = time.Duration(f.BundleSourcePollIntervalSecs) * time.Second
		if config.Source, err = f.urlSource(); err != nil {
			return nil, fmt.Errorf("--bundle-source-url: %w", err)
		}
	}
	if f.StateDir != "" {
		config.State, err = state.Open(f.StateDir)
	}
	return govern.New(config), err
}

func (f *policyFlags) sourceWeakness() string {
	givesToken := func(arg string) bool { return strings.HasPrefix(arg+"=", "--bundle-source-token=") }
	switch {
	case slices.ContainsFunc(os.Args, givesToken):
		return govern.TokenInArguments
	case f.BundleSourceURL != "" && f.BundleSourceToken+f.BundleSourceTokenFile == "":
		return govern.SourceUnauthenticated
	}
	return ""
}

func (f *policyFlags) urlSource() (*source.URL, error) {
	authorities, err := credfile.ReadAuthorities(f.BundleSourceCAFile)
	if err != nil {
		return nil, err
	}
	return source.NewURL(f.BundleSourceURL, f.sourceToken, authorities)
}

func (f *policyFlags) sourceToken() (string, error) {
	if f.BundleSourceTokenFile == "" {
		return f.BundleSourceToken, nil
	}
	return credfile.ReadToken(f.BundleSourceTokenFile)
}
