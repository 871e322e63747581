package main

import "github.com/sluice/sluice/server"

type refreshFlags struct{}

func (f *refreshFlags) apply(*server.Config) error { return nil }
