package main

import "github.com/sluice/sluice/server"

type approvalFlags struct{}

func (f *approvalFlags) apply(*server.Config) error { return nil }
