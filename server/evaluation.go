package server

type EvaluationConfig struct{ Socket string }

func (s *Server) openEvaluation() error { return nil }
