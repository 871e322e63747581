package pip

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
)

func TestCacheIsBoundedInBytes(t *testing.T) {
	const stores = 200
	for name, c := range map[string]struct {
		question, claim string
		kept            int
	}{
		"small":             {"q", `true`, stores},
		"long questions":    {strings.Repeat("q", 64<<10), `true`, 63},
		"long claims":       {"q", strconv.Quote(strings.Repeat("a", 256<<10)), 15},
		"many small sets":   {"q", "[" + strings.Repeat("[],", 1000) + "1]", 9},
		"over all its room": {strings.Repeat("q", minCacheBytes), `true`, 0},
	} {
		cache, a := newCache(time.Hour, 1000), &answer{status: Found, claims: eval.Fields{}}
		if err := a.addClaim("c", rawjson.Value(c.claim)); err != nil {
			t.Fatal(err)
		}
		for i := range stores {
			cache.store(c.question+strconv.Itoa(i), a, time.Now())
		}
		newest, _ := cache.load([]byte(c.question + strconv.Itoa(stores-1)))
		if got := cache.entries.Size(); got != c.kept || (newest != nil) != (c.kept > 0) {
			t.Errorf("%s: %d kept, want the newest %d", name, got, c.kept)
		}
	}
}
