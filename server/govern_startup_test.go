package server

import (
	"errors"
	"slices"
	"testing"

	"github.com/sluice/sluice/govern"
	"github.com/sluice/sluice/internal/audit"
)

func serverOf(config Config) *Server {
	config.Keeper = govern.Fixed(&govern.Revision{Verified: true}, nil)
	return &Server{config: config}
}

func TestAnHTTPListenerBeyondLoopbackIsAWeakness(t *testing.T) {
	for addr, want := range map[string]bool{"": false, "127.0.0.1:1": false, "[::1]:1": false, "localhost:1": false, ":1": true, "0.0.0.0:1": true} {
		if got := serverOf(Config{HTTPAddr: addr}).weaknesses(); slices.Equal(got, []string{"http_bind_non_loopback"}) != want {
			t.Errorf("%q: %v", addr, got)
		}
	}
}

func TestAStartThatCannotBeRecordedFails(t *testing.T) {
	log, err := audit.Open(t.TempDir(), audit.Service, "test")
	if err != nil {
		t.Fatal(err)
	}
	log.Close()
	if err := serverOf(Config{}).recordStartup(log); !errors.Is(err, audit.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
