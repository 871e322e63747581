package server

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"

	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/server/auth"
	"github.com/sluice/sluice/server/proxy"
	"github.com/sluice/sluice/server/token"
)

// Proxy is the name of the proxy's listener.
const Proxy = "proxy"

// ProxyConfig describes the entrance for agents outside OpenShell.
type ProxyConfig struct {
	Addr string
	// CertFile and KeyFile are empty for plain HTTP.
	CertFile, KeyFile string
	proxy.Config
}

func (s *Server) openProxy() error {
	config, dir := s.config.Proxy, s.config.Keeper.State()
	if config.Addr == "" {
		return nil
	}
	if dir == nil {
		return errors.New("the proxy has no key for runs' tokens\nhint: give --state-dir")
	}
	runs, err := token.OpenRuns(dir)
	if err != nil {
		return err
	}
	log, err := s.log(audit.Proxy)
	if err != nil {
		return err
	}
	listener, err := s.listenForProxy(config)
	if err != nil {
		return err
	}
	p := proxy.New(config.Config, s.office.Desk(Proxy, log), runs)
	s.Listeners, s.tasks = append(s.Listeners, Listener{Proxy, listener, p.Serve, p.Stop}), append(s.tasks, p.Run)
	return nil
}

func (s *Server) listenForProxy(config ProxyConfig) (net.Listener, error) {
	listener, err := listenTCP(Proxy, config.Addr)
	if err != nil {
		return nil, err
	}
	if config.CertFile == "" {
		if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			slog.Warn("runs' tokens will cross the network unencrypted; give --proxy-tls-cert-file and --proxy-tls-key-file")
		}
		return listener, nil
	}
	secured, watch, err := auth.WatchCertificate(config.CertFile, config.KeyFile)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s.tasks = append(s.tasks, watch)
	return tls.NewListener(listener, secured), nil
}
