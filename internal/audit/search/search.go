// Package search finds and follows records in an audit directory, which a
// server may be writing to, and shows them safely on a terminal.
package search

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/audit/segment"
)

const followInterval = 200 * time.Millisecond

// Query is a search of one directory.
type Query struct {
	Dir string
	Filter
	// Limit, if set, keeps only that many of the records already there, the newest.
	Limit int
	// Follow waits for more records until the context ends.
	Follow bool
}

// Output receives the records that are found. It must not keep one.
type Output interface {
	Show(*Record) error
	// Flush is called whenever there is nothing more to show for now.
	Flush() error
}

// Run shows the matching records of all components, the oldest first. It goes
// on past a file that cannot be read, and fails at the end.
func (q *Query) Run(ctx context.Context, out Output) error {
	streams := map[string]*stream{}
	for limit := q.Limit; ; limit = 0 {
		if err := q.showNew(ctx, streams, limit, out); err != nil {
			return err
		}
		if !q.Follow || !wait(ctx) {
			break
		}
	}
	for _, stream := range streams {
		if stream.unreadable {
			return errors.New("some files could not be read, so records may be missing")
		}
	}
	if q.Follow {
		return nil
	}
	return ctx.Err()
}

func wait(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(followInterval):
		return true
	}
}

// showNew shows what the streams have gained since they were last read.
func (q *Query) showNew(ctx context.Context, streams map[string]*stream, limit int, out Output) error {
	view, err := segment.OpenView(q.Dir)
	if err != nil {
		return err
	}
	defer view.Close()
	for record := range q.matches(ctx, view, streams, limit) {
		if err := out.Show(record); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (q *Query) matches(ctx context.Context, view segment.View, streams map[string]*stream, limit int) iter.Seq[*Record] {
	files := map[string][]segment.File{}
	for _, file := range view {
		files[file.Stream] = append(files[file.Stream], file)
	}
	var sources []iter.Seq[*Record]
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if streams[name] == nil {
			streams[name] = newStream(&q.Filter)
		}
		stream := streams[name]
		if unread := stream.unread(files[name]); limit == 0 {
			sources = append(sources, stream.all(ctx, unread))
		} else {
			sources = append(sources, slices.Values(stream.newest(ctx, unread, limit)))
		}
	}
	if limit == 0 {
		return merge(sources)
	}
	return slices.Values(last(slices.Collect(merge(sources)), limit))
}

// merge interleaves sources by time, and keeps the order within each.
func merge(sources []iter.Seq[*Record]) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		heads := make([]*Record, len(sources))
		next := make([]func() (*Record, bool), len(sources))
		for i, source := range sources {
			var stop func()
			next[i], stop = iter.Pull(source)
			defer stop()
			heads[i], _ = next[i]()
		}
		for {
			oldest := -1
			for i, head := range heads {
				if head != nil && (oldest < 0 || head.Timestamp.Before(heads[oldest].Timestamp)) {
					oldest = i
				}
			}
			if oldest < 0 || !yield(heads[oldest]) {
				return
			}
			heads[oldest], _ = next[oldest]()
		}
	}
}
