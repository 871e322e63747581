// Package audit writes records in APF's apf.audit.event.v1 format, one JSON
// object to a line.
//
// Whatever a caller supplies, a record keeps the schema: each field is coerced
// to its profile and cut to its limit, and one that looks like a credential is
// replaced by the word "masked".
package audit

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/audit/segment"
)

// ErrClosed is the error for a record that comes after [Log.Close].
var ErrClosed = errors.New("audit log is closed")

const (
	// maxYields bounds how long a leader lets its group grow.
	maxYields = 4
	// maxPooledBytes keeps a burst of large records from pinning memory.
	maxPooledBytes = 1 << 20
)

// Log is the audit file of one component. It is safe for concurrent use.
//
// Callers that arrive together share one write. The first leads: it opens a
// group, lets the others add their lines, and writes for them all.
type Log struct {
	component Component
	origin    string // the fields that name the writer, rendered

	mu      sync.Mutex
	forming *group // nil when the next caller must lead
	closed  bool
	leaders sync.WaitGroup
	groups  sync.Pool

	flushing sync.Mutex // taken before writing
	writing  sync.Mutex // taken before mu
	file     *file
}

// group is the lines of one write.
type group struct {
	lines   []byte
	members atomic.Int32 // callers that have yet to read the outcome
	done    sync.WaitGroup
	written int // the length of the lines that reached the file whole
	err     error
}

// Open opens the component's file in dir, creating both if need be. version is
// that of the running program. Unlike the logs of a [Dir], this one is neither
// locked nor rotated, and is synced only when closed.
func Open(dir string, component Component, version string) (*Log, error) {
	return openLog(dir, component, version, nil)
}

func openLog(dir string, component Component, version string, rotation *rotation) (*Log, error) {
	f := newFile(segment.ActivePath(dir, component.name), rotation)
	if err := f.prepare(); err != nil {
		return nil, fmt.Errorf("open audit log: %w", errors.Join(err, f.close()))
	}
	l := &Log{component: component, origin: component.render(version), file: f}
	l.groups.New = func() any { return new(group) }
	return l, nil
}

// Component returns whose log this is.
func (l *Log) Component() Component { return l.component }

// Append records a decision. It returns nil once the kernel has the whole
// record. After an error the record is not in the log, and the request must be
// denied. Append keeps no reference to r.
func (l *Log) Append(r *Authorization) error {
	e := newEncoder()
	e.authorization(l.origin, r)
	return l.commit(e)
}

// AppendEvent records anything but a decision, with the promise of [Log.Append].
func (l *Log) AppendEvent(event *Event) error {
	if _, known := layouts[event.Type]; !known {
		return fmt.Errorf("unknown audit event type %q", event.Type)
	}
	e := newEncoder()
	e.event(l.origin, event)
	return l.commit(e)
}

// AppendReview records a step in an approval's life, with the promise of [Log.Append].
func (l *Log) AppendReview(review *Review) error {
	e := newEncoder()
	e.review(l.origin, review)
	return l.commit(e)
}

// Close waits for the records under way, and flushes the file to disk.
func (l *Log) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.leaders.Wait()

	l.flushing.Lock()
	defer l.flushing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.file.close(); err != nil {
		return fmt.Errorf("close audit log: %w", err)
	}
	return nil
}

// flush brings the records so far to disk, without making an append wait for the disk.
func (l *Log) flush() error {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	l.writing.Lock()
	flush := l.file.flusher()
	l.writing.Unlock()
	return flush()
}

// commit releases e, and returns once its line is written or lost.
func (l *Log) commit(e *encoder) error {
	g, end, leads := l.join(e.buf)
	e.release()
	switch {
	case g == nil:
		return ErrClosed
	case leads:
		l.lead(g)
	default:
		g.done.Wait()
	}
	return l.leave(g, end)
}

// join adds line to the forming group, and returns where it ends. A closed log
// has no group.
func (l *Log) join(line []byte) (g *group, end int, leads bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, 0, false
	}
	if leads = l.forming == nil; leads {
		l.forming = l.groups.Get().(*group)
		l.forming.done.Add(1)
		l.leaders.Add(1)
	}
	g = l.forming
	g.lines = append(g.lines, line...)
	g.members.Add(1)
	return g, len(g.lines), leads
}

func (l *Log) lead(g *group) {
	// On one core nobody can join unless the leader steps aside. Yielding costs
	// a lone caller next to nothing, where a timer would make it wait.
	for range maxYields {
		before := g.members.Load()
		runtime.Gosched()
		if g.members.Load() == before {
			break
		}
	}
	// The group also grows for as long as the previous one is being written.
	l.writing.Lock()
	l.mu.Lock()
	l.forming = nil
	l.mu.Unlock()
	g.written, g.err = l.file.append(g.lines)
	l.writing.Unlock()
	g.done.Done()
	l.leaders.Done()
}

// leave returns the outcome for the line that ends at end. The last member to
// leave recycles the group.
func (l *Log) leave(g *group, end int) error {
	var err error
	if end > g.written {
		err = fmt.Errorf("write audit record: %w", g.err)
	}
	if g.members.Add(-1) == 0 && cap(g.lines) <= maxPooledBytes {
		g.lines = g.lines[:0]
		l.groups.Put(g)
	}
	return err
}
