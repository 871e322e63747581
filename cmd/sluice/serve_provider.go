package main

import "github.com/sluice/sluice/server"

type providerFlags struct{}

func (f *providerFlags) apply(*server.Config) error { return nil }
