package server

type AdmissionConfig struct{}

func (s *Server) openInterceptor() error { return nil }
