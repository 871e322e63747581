package loadtest

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

const (
	logInterval = 5 * time.Second
	eraseLine   = "\r\x1b[K"
)

// Status shows how far a [Plan] has come: on a terminal as one line that changes
// and is gone at the end, and elsewhere as a line every few seconds.
type Status struct {
	out      io.Writer
	terminal bool
}

// NewStatus returns a Status that writes to out.
func NewStatus(out *os.File) *Status {
	return &Status{out: out, terminal: term.IsTerminal(int(out.Fd()))}
}

func (s *Status) say(text string) {
	if s.terminal {
		fmt.Fprint(s.out, eraseLine, text)
	} else {
		fmt.Fprintln(s.out, text)
	}
}

func (s *Status) clear() {
	if s.terminal {
		fmt.Fprint(s.out, eraseLine)
	}
}

// following returns the Options.Progress for one measurement out of several.
func (s *Status) following(step, steps int) func(Progress) {
	var prefix string
	if steps > 1 {
		prefix = fmt.Sprintf("[%d/%d] ", step, steps)
	}
	var next time.Duration
	return func(p Progress) {
		if s.terminal || p.Elapsed >= next {
			next += logInterval
			s.say(prefix + describeProgress(p))
		}
	}
}

func describeProgress(p Progress) string {
	phase := "measuring"
	if p.WarmingUp {
		phase = "warming up"
	}
	text := fmt.Sprintf("%s: %s, %v of %v, %s done",
		formatLoad(p.Rate), phase, p.Elapsed.Truncate(time.Second), p.Total, humanize.Comma(p.Finished))
	if p.Failed > 0 {
		text += fmt.Sprintf(", %s failed", humanize.Comma(p.Failed))
	}
	return text
}
