package main

import (
	"errors"

	"github.com/sluice/sluice/server"
)

type evaluationFlags struct {
	Socket     string  `apf:"GATEWAY_SOCKET" placeholder:"PATH" help:"Serve APF's EvaluationService on this Unix socket."`
	AllowedUID *uint32 `apf:"GATEWAY_ALLOWED_UID" name:"allowed-uid" placeholder:"UID" help:"The one user who may call it. The default is the server's own."`
}

func (f *evaluationFlags) apply(config *server.Config) error {
	if f.AllowedUID != nil && f.Socket == "" {
		return errors.New("--allowed-uid needs --socket")
	}
	config.Evaluation = server.EvaluationConfig{Socket: f.Socket, AllowedUID: f.AllowedUID}
	return nil
}
