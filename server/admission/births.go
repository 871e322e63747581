package admission

import (
	"sync"

	"github.com/sluice/sluice/govern/provenance"
)

// birthsKept is how many of the latest addresses are sure to be remembered.
const birthsKept = 50_000

// births remembers when the sandbox at each address was created, as far as this process has seen.
type births struct {
	mu             sync.Mutex
	recent, former map[provenance.Sandbox]int64
}

func (b *births) add(sandbox provenance.Sandbox, unixMicro int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.recent == nil || len(b.recent) >= birthsKept {
		b.recent, b.former = map[provenance.Sandbox]int64{}, b.recent
	}
	b.recent[sandbox] = unixMicro
}

// isPast reports whether another sandbox has taken the address since. One that is
// newer than any on record may have come through another server.
func (b *births) isPast(sandbox provenance.Sandbox, origin *provenance.Origin) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	born, ok := b.recent[sandbox]
	if !ok {
		born = b.former[sandbox]
	}
	return origin.UnixMicro < born
}
