package pip

import (
	"sync"
	"time"
	"unsafe"

	"github.com/puzpuzpuz/xsync/v4"
)

// A cache has room for meanEntryBytes an entry, and at least minCacheBytes.
const (
	meanEntryBytes = 4 << 10
	minCacheBytes  = 4 << 20
)

// cache keeps facts by their question. Reading takes no lock. When it is full,
// in entries or in bytes, the oldest go.
type cache struct {
	ttl        time.Duration
	maxEntries int
	maxBytes   int64
	entries    *xsync.Map[string, *entry]

	mu sync.Mutex
	// stored lists the entries oldest first, with those that have since been replaced.
	stored      []*entry
	storedBytes int64
}

type entry struct {
	question string
	answer   *answer
	// Age counts from when the provider was asked, since it may have read its source at once.
	asked time.Time
	ttl   time.Duration
}

func (e *entry) size() int64 { return int64(len(e.question) + e.answer.claimBytes) }

func newCache(ttl time.Duration, maxEntries int) *cache {
	maxBytes := max(int64(maxEntries)*meanEntryBytes, minCacheBytes)
	return &cache{ttl: ttl, maxEntries: maxEntries, maxBytes: maxBytes, entries: xsync.NewMap[string, *entry]()}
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
	if fresh.size() > c.maxBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.stored) > 0 && (c.lacksRoomFor(fresh) || time.Since(c.stored[0].asked) >= c.stored[0].ttl) {
		c.dropOldest()
	}
	c.stored, c.storedBytes = append(c.stored, fresh), c.storedBytes+fresh.size()
	c.entries.Store(question, fresh)
}

func (c *cache) lacksRoomFor(e *entry) bool {
	return len(c.stored) >= c.maxEntries || c.storedBytes+e.size() > c.maxBytes
}

func (c *cache) dropOldest() {
	oldest := c.stored[0]
	if current, _ := c.entries.Load(oldest.question); current == oldest {
		c.entries.Delete(oldest.question)
	}
	c.stored[0], c.stored = nil, c.stored[1:]
	c.storedBytes -= oldest.size()
}
