package server

type ApprovalConfig struct{}

func (s *Server) openApprovals() error { return nil }
