package middleware

import (
	"cmp"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
)

// evaluate serves EvaluateHttpRequest.
func (s *Service) evaluate(_ any, stream grpc.ServerStream) error {
	c := s.begin(peerOf(stream), nil)
	defer c.recycle()
	if err := c.receiveRequest(); err != nil {
		return outcome(c.deny(err))
	}
	decision := c.Decide(stream.Context())
	if decision.Allowed && decision.Server != "" {
		c.expectResponse(decision)
	}
	return c.answer(decision)
}

func (c *call) receiveRequest() error {
	if err := c.inTime((*call).readFirst); err != nil {
		return err
	}
	if err := c.receive(peekSandboxID(*c.message, contextField)); err != nil {
		return err
	}
	code := decodeEvaluation(*c.message, c.service.configs, &c.evaluation)
	if code == pipeline.InvalidRequest {
		return desk.Refusal(code)
	}
	return c.attest(cmp.Or(code, ToRequest(&c.evaluation, &c.Request)))
}
