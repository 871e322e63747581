package state

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/sluice/sluice/govern/atomicfile"
)

const (
	markFile     = "high-water-mark"
	lastGoodFile = "last-good.tar.gz"
)

// Mark is the highest revision that was accepted, or zero.
type Mark struct {
	Revision      uint64
	PayloadDigest string
}

func (d *Dir) mark() (m Mark, err error) {
	data, err := os.ReadFile(d.file(markFile))
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err != nil {
		return m, err
	}
	if _, err := fmt.Sscanf(string(data), "%d %s", &m.Revision, &m.PayloadDigest); err != nil {
		return m, fmt.Errorf("%s does not hold a revision and a digest: %w", d.file(markFile), err)
	}
	return m, nil
}

// LastGood returns the archive that was last accepted, and its path.
func (d *Dir) LastGood() (packed []byte, path string, err error) {
	packed, err = os.ReadFile(d.file(lastGoodFile))
	return packed, d.file(lastGoodFile), err
}

// Accept stores a bundle as the last good one and, unless it is zero, its mark.
//
// It shows approve the mark so far, once both are safely on disk and only need their
// names. No other process can move the mark meanwhile. If approve fails, nothing is stored.
func (d *Dir) Accept(packed []byte, mark Mark, approve func(Mark) error) error {
	// The bundle goes first. A crash between the two then leaves one that the mark admits.
	files := []file{{lastGoodFile, packed}}
	if mark != (Mark{}) {
		files = append(files, file{markFile, fmt.Appendf(nil, "%d %s\n", mark.Revision, mark.PayloadDigest)})
	}
	return d.update(func() error {
		stored, err := d.mark()
		if err != nil {
			return err
		}
		return d.replace(files, func() error { return approve(stored) })
	})
}

type file struct {
	name string
	data []byte
}

func (d *Dir) replace(files []file, approve func() error) error {
	var drafts []atomicfile.Draft
	for _, f := range files {
		held, err := os.ReadFile(d.file(f.name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if bytes.Equal(held, f.data) {
			continue // so that a full disk does not prevent a restart
		}
		draft, err := atomicfile.Prepare(d.file(f.name), f.data, fileMode)
		if err != nil {
			return err
		}
		defer draft.Discard()
		drafts = append(drafts, draft)
	}
	if err := approve(); err != nil {
		return err
	}
	for _, draft := range drafts {
		if err := draft.Commit(); err != nil {
			return err
		}
	}
	return nil
}
