package main

import "github.com/sluice/sluice/server"

type evaluationFlags struct{}

func (f *evaluationFlags) apply(*server.Config) error { return nil }
