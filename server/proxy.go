package server

type ProxyConfig struct{ Addr string }

func (s *Server) openProxy() error { return nil }
