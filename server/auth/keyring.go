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

// keyring holds the keys in force: the trust file's until the gateway has named its own.
type keyring struct {
	current atomic.Pointer[verifier]

	// mu is held through a fetch, so that calls with a new kid wait for its outcome.
	mu       sync.Mutex
	soughtAt time.Time
}

// setTrust takes the file's keys, apart from those that the gateway has overruled already.
// A key that is new to the file counts, since a gateway cannot start until sluice accepts its key.
func (k *keyring) setTrust(t *trust) {
	k.mu.Lock()
	defer k.mu.Unlock()
	keys := maps.Clone(t.keys)
	if old := k.current.Load(); old != nil && old.trust.URL == t.URL {
		maps.DeleteFunc(keys, func(kid string, key ed25519.PublicKey) bool {
			return key.Equal(old.trust.keys[kid]) && !key.Equal(old.keys[kid])
		})
	}
	k.soughtAt = time.Time{}
	k.current.Store(newVerifier(t, keys))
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

// fetch trusts the keys that the gateway publishes, and no others.
func (k *keyring) fetch(ctx context.Context) {
	old := k.current.Load()
	if old.trust.URL == "" {
		return
	}
	keys, err := old.trust.fetchKeys(ctx)
	if err != nil {
		slog.Warn("cannot refresh the gateway's keys", "error", err)
		return
	}
	if !maps.EqualFunc(keys, old.keys, slices.Equal[ed25519.PublicKey]) {
		k.current.Store(newVerifier(old.trust, keys))
		slog.Info("the gateway's keys changed", "kids", slices.Sorted(maps.Keys(keys)))
	}
}
