package main

import "github.com/sluice/sluice/server"

type admissionFlags struct{}

func (f *admissionFlags) apply(*server.Config) error { return nil }
