package audit

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/time/rate"

	"github.com/sluice/sluice/internal/audit/segment"
)

const (
	// archiveInterval is how often retention is applied, and a failure retried, between rotations.
	archiveInterval = time.Minute
	// draftName holds a compressed file until it is whole.
	draftName = "audit.part"

	// Compression rests after each burst of about a millisecond, so that it holds
	// up no decision for longer, even on one core.
	burstBytes = 256 << 10
	burstRest  = time.Millisecond
)

func (d *Dir) keepArchived(ctx context.Context) {
	warnings := rate.Sometimes{Interval: archiveInterval}
	for ticks := time.Tick(archiveInterval); ; {
		if err := errors.Join(d.compressRotated(ctx), d.applyRetention()); err != nil && ctx.Err() == nil {
			warnings.Do(func() { slog.Error("cannot archive the audit log", "error", err) })
		}
		select {
		case <-ctx.Done():
			return
		case <-d.rotation.rotated:
		case <-ticks:
		}
	}
}

func (d *Dir) compressRotated(ctx context.Context) error {
	draft := filepath.Join(d.path, draftName)
	defer os.Remove(draft)
	files, err := segment.List(d.path)
	files = slices.DeleteFunc(files, func(f segment.File) bool { return f.Rotated.IsZero() || f.Compressed })
	rest := burstRest
	if len(files) > 1 {
		rest = 0 // falling behind would fill the disk
	}
	for _, file := range files {
		err = errors.Join(err, replaceByCompressed(ctx, file, draft, rest))
	}
	return err
}

// replaceByCompressed removes the plain file last. A crash before then leaves
// it to be compressed again, and readers take it in place of its twin.
func replaceByCompressed(ctx context.Context, file segment.File, draft string, rest time.Duration) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	out, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = file.Read(0, func(plain io.Reader) error { return compress(ctx, out, plain, rest) })
	if err = errors.Join(err, out.Sync(), out.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, file.CompressedPath()); err != nil {
		return err
	}
	if err := syncDir(filepath.Dir(draft)); err != nil {
		return err
	}
	return os.Remove(file.Path)
}

func compress(ctx context.Context, out io.Writer, plain io.Reader, rest time.Duration) error {
	encoder, err := zstd.NewWriter(out,
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(burstBytes))
	if err != nil {
		return err
	}
	burst := make([]byte, burstBytes)
	for err == nil {
		n, readErr := plain.Read(burst)
		_, writeErr := encoder.Write(burst[:n])
		if err = cmp.Or(writeErr, readErr, ctx.Err()); err == nil {
			time.Sleep(rest)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return encoder.Close()
}

// applyRetention does not count a file that awaits compression: at its full
// size it would push out many that are to be kept.
func (d *Dir) applyRetention() error {
	if d.care.RetainAge == 0 && d.care.RetainSize == 0 {
		return nil
	}
	files, err := segment.List(d.path)
	slices.SortFunc(files, func(a, b segment.File) int { return b.Rotated.Compare(a.Rotated) })
	var total int64
	for _, file := range files {
		if info, err := os.Stat(file.CompressedPath()); err == nil {
			total += info.Size()
		}
		tooOld := d.care.RetainAge > 0 && time.Since(file.Rotated) > d.care.RetainAge
		tooMuch := d.care.RetainSize > 0 && total > d.care.RetainSize
		if !file.Rotated.IsZero() && (tooOld || tooMuch) {
			err = errors.Join(err, retire(file.CompressedPath()), retire(file.Path))
		}
	}
	return err
}

func retire(path string) error {
	err := os.Remove(path)
	if err == nil {
		slog.Info("audit file deleted for retention", "path", path)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
