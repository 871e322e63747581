package main

import "github.com/sluice/sluice/server"

type proxyFlags struct{}

func (f *proxyFlags) apply(*server.Config) error { return nil }
