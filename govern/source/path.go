package source

import (
	"context"
	"fmt"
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
	// manifest is where the last reading found it.
	manifest string
	// A new revision always changes the head: the path itself, and its manifest.
	// So that is looked at on every poll, and the body of a large bundle less often.
	head, body           []string
	headStamp, bodyStamp stamp
	pollsSinceBody       int
}

// NewPath returns the source at a path, which need not exist yet.
func NewPath(path string) *Path { return &Path{path: path, manifest: bundle.ManifestName} }

// Poll implements [Source].
func (p *Path) Poll(context.Context) (bool, error) {
	if _, err := os.Stat(p.path); err != nil {
		return false, fmt.Errorf("open bundle: %w", err)
	}
	if p.head == nil || stampOf(p.dir, p.head...) != p.headStamp {
		return true, nil
	}
	if p.pollsSinceBody++; p.pollsSinceBody*filesPerPoll < len(p.body) {
		return false, nil
	}
	p.pollsSinceBody = 0
	return stampOf(p.dir, p.body...) != p.bodyStamp, nil
}

// Read implements [Source].
func (p *Path) Read(ctx context.Context, opener bundle.Opener) (*bundle.Bundle, error) {
	info, err := os.Stat(p.path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("open bundle: %w", err)
	case !info.IsDir():
		p.dir, p.head = filepath.Dir(p.path), []string{filepath.Base(p.path)}
	case opener.Trust == nil:
		p.dir, p.head = p.path, []string{"."}
		return p.readSettled(ctx, opener)
	default:
		p.dir, p.head = p.path, []string{".", p.manifest}
	}
	// The manifest's digests refuse a half-written update, so there is no need to wait.
	p.headStamp = stampOf(p.dir, p.head...)
	b, err := opener.Path(p.path)
	if b != nil {
		p.manifest, p.body = b.Contents.Manifest, slices.Collect(maps.Keys(b.Contents.Files))
	}
	p.bodyStamp = stampOf(p.dir, p.body...)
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
		if p.stillHolds(b) && p.stampDir() == before {
			return b, err
		}
	}
	return nil, bundle.Reject(StillChanging, bundle.Position{File: p.path}, "the directory keeps changing",
		"write the new bundle elsewhere and rename it into place")
}

// stampDir watches the folders too, since they change when a file comes or goes.
func (p *Path) stampDir() stamp {
	p.headStamp = stampOf(p.dir, p.head...)
	files, folders := bundle.List(os.DirFS(p.dir))
	p.body = slices.Concat(files, folders)
	p.bodyStamp = stampOf(p.dir, p.body...)
	return p.bodyStamp
}

func (p *Path) stillHolds(b *bundle.Bundle) bool {
	root, err := os.OpenRoot(p.dir)
	if err != nil {
		return false
	}
	defer root.Close()
	return b.Matches(root.FS())
}
