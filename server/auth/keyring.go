package auth

import (
	"context"
	"crypto/ed25519"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	refreshInterval = time.Minute
	// seekInterval holds back the fetches that unknown kids ask for, which anyone can send.
	seekInterval = 10 * time.Second
)

// keyring holds the keys in force: the trust file's, as amended by the gateway.
type keyring struct {
	current atomic.Pointer[verifier]

	// mu is held through a fetch, so that calls with a new kid wait for its outcome.
	mu        sync.Mutex
	published keySet
	soughtAt  time.Time
}

// setTrust starts again from what the operator says.
func (k *keyring) setTrust(t *trust) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.published, k.soughtAt = nil, time.Time{}
	k.current.Store(newVerifier(t, t.keys))
}

// refresh is the fetch that happens unasked.
func (k *keyring) refresh(ctx context.Context) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.fetch(ctx)
}

// seek looks for a key that is not known. The fetch serves every caller, so the
// one that began it cannot cut it short.
func (k *keyring) seek(ctx context.Context) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.soughtAt) >= seekInterval {
		k.fetch(context.WithoutCancel(ctx))
		k.soughtAt = time.Now()
	}
}

// fetch trusts the keys that the gateway publishes, and withdraws those that it
// has stopped publishing. A key in the trust file that it has never published
// stays, since the gateway cannot start with a new key until sluice accepts it.
func (k *keyring) fetch(ctx context.Context) {
	old := k.current.Load()
	if old.trust.URL == "" {
		return
	}
	published, err := old.trust.fetchKeys(ctx)
	if err != nil {
		slog.Warn("cannot refresh the gateway's keys", "error", err)
		return
	}
	keys := maps.Clone(old.keys)
	for kid := range k.published {
		delete(keys, kid)
	}
	maps.Copy(keys, published)
	k.published = published
	if !maps.EqualFunc(keys, old.keys, slices.Equal[ed25519.PublicKey]) {
		k.current.Store(newVerifier(old.trust, keys))
		slog.Info("the gateway's keys changed", "kids", slices.Sorted(maps.Keys(keys)))
	}
}
