package server

type ProviderConfig struct{}

func (s *Server) openProviders() error { return nil }
