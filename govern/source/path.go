package source

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice/sluice/compile/bundle"
)

const (
	// filesPerPoll is how many files a poll looks at, on average.
	filesPerPoll = 500
	// settleAttempts is how many times a directory that keeps changing is read.
	settleAttempts = 10
)

// Path is a bundle's directory or manifest on this machine. It is polled, since
// notifications miss network volumes and swaps of a link further up the path.
type Path struct {
	path string
	// dir holds the bundle, and the names below are relative to it.
	dir string
	// manifest is where the last reading found it. A new revision always changes
	// it, so every poll reads it, while the rest of a large bundle waits its turn.
	manifest     string
	manifestSum  uint64
	watched      []string
	watchedStamp stamp
	pollsWaited  int
}

// NewPath returns the source at a path, which need not exist yet.
func NewPath(path string) *Path { return &Path{path: path, manifest: bundle.ManifestName} }

// Poll implements [Source].
func (p *Path) Poll(context.Context) (bool, error) {
	if _, err := os.Stat(p.path); err != nil {
		return false, fmt.Errorf("open bundle: %w", err)
	}
	if p.dir == "" || sumOf(p.dir, p.manifest) != p.manifestSum {
		return true, nil
	}
	if p.pollsWaited++; p.pollsWaited*filesPerPoll < len(p.watched) {
		return false, nil
	}
	p.pollsWaited = 0
	return stampOf(p.dir, p.watched...) != p.watchedStamp, nil
}

// Read implements [Source].
func (p *Path) Read(ctx context.Context, opener bundle.Opener) (*bundle.Bundle, error) {
	info, err := os.Stat(p.path)
	if err != nil {
		return nil, fmt.Errorf("open bundle: %w", err)
	}
	p.dir = p.path
	if !info.IsDir() {
		p.dir, p.manifest = filepath.Dir(p.path), filepath.Base(p.path)
	}
	p.manifestSum = sumOf(p.dir, p.manifest)
	if info.IsDir() && opener.Trust == nil {
		return p.readSettled(ctx, opener)
	}
	// The manifest's digests refuse a half-written update, so there is no need to wait.
	b, err := opener.Path(p.path)
	if b != nil {
		p.manifest, p.watched = b.Contents.Manifest, slices.Collect(maps.Keys(b.Contents.Files))
		p.manifestSum = maphash.Bytes(seed, b.Contents.Files[p.manifest])
		if info.IsDir() {
			p.watched = append(p.watched, ".") // another manifest may appear
		}
	}
	p.watchedStamp = stampOf(p.dir, p.watched...)
	return b, err
}

// readSettled reads an unsigned directory. No digest tells a whole update from half
// of one there, so the files must be the same on two reads a little apart.
func (p *Path) readSettled(ctx context.Context, opener bundle.Opener) (*bundle.Bundle, error) {
	for range settleAttempts {
		before := p.stampDir()
		b, err := opener.Path(p.path)
		if b == nil {
			return nil, err
		}
		select {
		case <-time.After(before.untilSettled()):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if (err != nil || p.stillHolds(b)) && p.stampDir() == before {
			return b, err
		}
	}
	return nil, bundle.Reject(StillChanging, bundle.Position{File: p.path}, "the directory keeps changing",
		"write the new bundle elsewhere and rename it into place")
}

// stampDir watches the folders too, since they change when a file comes or goes.
func (p *Path) stampDir() stamp {
	files, folders := bundle.List(os.DirFS(p.dir))
	p.watched = slices.Concat(files, folders)
	p.watchedStamp = stampOf(p.dir, p.watched...)
	return p.watchedStamp
}

func (p *Path) stillHolds(b *bundle.Bundle) bool {
	root, err := os.OpenRoot(p.dir)
	if err != nil {
		return false
	}
	defer root.Close()
	return b.Matches(root.FS())
}
