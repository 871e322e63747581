// Package source fetches bundles from where they are published.
package source

import (
	"context"
	"time"

	"github.com/sluice/sluice/compile/bundle"
)

// Source is a place that offers one bundle at a time. It is not for concurrent use.
type Source interface {
	// Poll reports, cheaply, whether the offer may differ from the one last read.
	// An error means that the source did not answer.
	Poll(ctx context.Context) (changed bool, err error)
	// Read opens the offer, after a Poll without error. Its results are the opener's.
	Read(ctx context.Context, opener bundle.Opener) (*bundle.Bundle, error)
}

// The codes of a source's own rejections.
const (
	Unavailable       bundle.Code = "source_unavailable"
	StillChanging     bundle.Code = "source_still_changing"
	DownloadTruncated bundle.Code = "download_truncated"
	ArchiveCorrupt    bundle.Code = "archive_corrupt"
	ArchiveUnsafe     bundle.Code = "archive_unsafe"
	ArchiveTooLarge   bundle.Code = "archive_too_large"
)

const (
	// WatchInterval is how often local files are looked at.
	WatchInterval = 250 * time.Millisecond
	// SettleTime is how long files that no digest covers must stay the same before they count.
	SettleTime = 200 * time.Millisecond
)
