package search

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"io/fs"
	"iter"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/sluice/sluice/internal/audit/segment"
)

const (
	blockBytes    = 1 << 20
	maxBlockBytes = 16 << 20
	// openingBytes reach past the event id of a file's first record.
	openingBytes = 128
	// disorder is more than a record's time can lag behind that of an earlier line.
	disorder = 10 * time.Minute
)

// stream reads one component's files, and remembers how far it has come.
type stream struct {
	filter *Filter
	sieve  sieve
	buffer []byte

	// finished is when the last file that needs no more reading was rotated.
	finished time.Time
	// The active file is known by its opening, which neither rotation nor compression changes.
	opening []byte
	offset  int64

	unreadable bool
	warnings   rate.Sometimes
}

func newStream(filter *Filter) *stream {
	return &stream{filter: filter, sieve: filter.sieve(), buffer: make([]byte, blockBytes), warnings: rate.Sometimes{First: 10}}
}

// unread returns those of the stream's files that may hold something new, and
// counts the rotated ones as read.
func (s *stream) unread(files []segment.File) (unread []segment.File) {
	for _, file := range files {
		if file.Rotated.IsZero() {
			unread = append(unread, file)
		} else if file.Rotated.After(s.finished) {
			if s.finished = file.Rotated; !file.Rotated.Before(s.filter.Since) {
				unread = append(unread, file)
			}
		}
	}
	return unread
}

// all yields every match. A record's Line is valid until the next is asked for.
func (s *stream) all(ctx context.Context, files []segment.File) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for _, file := range files {
			for block := range s.blocks(ctx, file) {
				for line := range s.sieve.candidates(block) {
					if record := s.match(file, line); record != nil && !yield(record) {
						return
					}
				}
			}
		}
	}
}

// newest returns the last n matches. It reads the files from the last, and only until it has enough.
func (s *stream) newest(ctx context.Context, files []segment.File, n int) (records []*Record) {
	for _, file := range slices.Backward(files) {
		wanted := n - len(records)
		if wanted == 0 {
			break
		}
		var found []*Record
		for block := range s.blocks(ctx, file) {
			found = last(append(found, s.lastMatches(file, block, wanted)...), wanted)
		}
		records = append(found, records...)
	}
	return records
}

func (s *stream) lastMatches(file segment.File, block []byte, n int) (records []*Record) {
	for _, line := range slices.Backward(slices.Collect(s.sieve.candidates(block))) {
		if record := s.match(file, bytes.Clone(line)); record != nil {
			if records = append(records, record); len(records) == n {
				break
			}
		}
	}
	slices.Reverse(records)
	return records
}

func last(records []*Record, n int) []*Record { return records[max(len(records)-n, 0):] }

func (s *stream) match(file segment.File, line []byte) *Record {
	record := &Record{Line: line}
	if err := json.Unmarshal(line, record); err != nil || record.EventType == "" {
		s.warnings.Do(func() { slog.Warn("skipping a line that is not a record", "file", file.Path) })
		return nil
	}
	if !s.filter.accepts(record) {
		return nil
	}
	return record
}

// blocks yields what is new in a file, many whole lines at a time.
func (s *stream) blocks(ctx context.Context, file segment.File) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		opening, offset, err := s.place(file)
		if err == nil {
			err = file.Read(offset, func(content io.Reader) error {
				scanner := bufio.NewScanner(content)
				scanner.Buffer(s.buffer, maxBlockBytes)
				scanner.Split(wholeLines)
				for ctx.Err() == nil && scanner.Scan() && !s.isPastUntil(scanner.Bytes()) && yield(scanner.Bytes()) {
					offset += int64(len(scanner.Bytes()))
				}
				return scanner.Err()
			})
		}
		if file.Rotated.IsZero() {
			s.opening, s.offset = opening, offset
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.unreadable = true
			s.warnings.Do(func() { slog.Error("cannot read a file to its end", "file", file.Path, "error", err) })
		}
	}
}

// place returns the opening of a file, and where to go on reading it.
func (s *stream) place(file segment.File) (opening []byte, offset int64, err error) {
	if s.offset == 0 && !file.Rotated.IsZero() {
		return nil, 0, nil
	}
	err = file.Read(0, func(content io.Reader) (err error) {
		opening, err = io.ReadAll(io.LimitReader(content, openingBytes))
		return err
	})
	if len(s.opening) > 0 && bytes.HasPrefix(opening, s.opening) {
		offset = s.offset
	}
	return opening, offset, err
}

func (s *stream) isPastUntil(block []byte) bool {
	return !s.filter.Until.IsZero() && timeOf(block).After(s.filter.Until.Add(disorder))
}

// wholeLines is a bufio.SplitFunc. It leaves out a last line that is still being written.
func wholeLines(data []byte, _ bool) (advance int, token []byte, err error) {
	if end := bytes.LastIndexByte(data, '\n') + 1; end > 0 {
		return end, data[:end], nil
	}
	return 0, nil, nil
}
