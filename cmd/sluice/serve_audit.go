package main

import "github.com/sluice/sluice/server"

type auditFlags struct {
	AuditLogDir string `apf:"" required:"" placeholder:"DIR" help:"Where every decision is recorded."`
}

func (f *auditFlags) apply(config *server.Config) error {
	config.Audit.Dir = f.AuditLogDir
	return nil
}
