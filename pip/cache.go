package pip

import (
	"sync"
	"time"
	"unsafe"

	"github.com/puzpuzpuz/xsync/v4"
)

// cache keeps facts by their question. Reading takes no lock. When it is full,
// the oldest entry goes.
type cache struct {
	ttl        time.Duration
	maxEntries int
	entries    *xsync.Map[string, *entry]

	mu sync.Mutex
	// stored lists the entries oldest first, with those that have since been replaced.
	stored []*entry
}

type entry struct {
	question string
	answer   *answer
	// Age counts from when the provider was asked, since it may have read its source at once.
	asked time.Time
	ttl   time.Duration
}

func newCache(ttl time.Duration, maxEntries int) *cache {
	return &cache{ttl: ttl, maxEntries: maxEntries, entries: xsync.NewMap[string, *entry]()}
}

// load returns a fresh answer and its time in the cache, or nil. A nil cache is empty.
func (c *cache) load(question []byte) (*answer, time.Duration) {
	if c == nil {
		return nil, 0
	}
	if e, found := c.entries.Load(unsafe.String(unsafe.SliceData(question), len(question))); found {
		if kept := time.Since(e.asked); kept < e.ttl {
			return e.answer, kept
		}
	}
	return nil, 0
}

func (c *cache) store(question string, a *answer, asked time.Time) {
	fresh := &entry{question, a, asked, c.ttl}
	if a.ttl > 0 {
		fresh.ttl = min(c.ttl, a.ttl)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.stored) >= c.maxEntries || len(c.stored) > 0 && time.Since(c.stored[0].asked) >= c.stored[0].ttl {
		oldest := c.stored[0]
		if current, _ := c.entries.Load(oldest.question); current == oldest {
			c.entries.Delete(oldest.question)
		}
		c.stored[0], c.stored = nil, c.stored[1:]
	}
	c.stored = append(c.stored, fresh)
	c.entries.Store(question, fresh)
}
