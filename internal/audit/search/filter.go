package search

import (
	"bytes"
	"encoding/json/jsontext"
	"iter"
	"slices"
	"strings"
	"time"
)

// Filter selects the records that meet every condition that is set.
type Filter struct {
	// ID is a correlation, decision or event id.
	ID string
	// Sandbox is an id or a name.
	Sandbox string
	Tool    string
	// Rule is a deciding statement's label, or its part before or after a slash.
	Rule string
	// Decision is a decision, or the outcome of another type of record.
	Decision string
	// Since and Until are both included.
	Since, Until time.Time
}

func (f *Filter) accepts(r *Record) bool {
	extension := &r.Extensions.Sluice
	return isAmong(f.ID, r.CorrelationID, r.DecisionID, r.EventID) &&
		isAmong(f.Sandbox, r.sandboxes()...) &&
		isAmong(f.Decision, r.result()) &&
		// Only APF's records lack the exact name, which a verb may have mangled.
		(isAmong(f.Tool, extension.Tool) || extension.Tool == "" && r.Verb == "tool."+f.Tool) &&
		(f.Rule == "" || slices.ContainsFunc(extension.Statements, f.namesStatement)) &&
		!r.Timestamp.Before(f.Since) && (f.Until.IsZero() || !r.Timestamp.After(f.Until))
}

func isAmong(wanted string, values ...string) bool {
	return wanted == "" || slices.Contains(values, wanted)
}

func (f *Filter) namesStatement(label string) bool {
	return label == f.Rule || strings.HasPrefix(label, f.Rule+"/") || strings.HasSuffix(label, "/"+f.Rule)
}

// sieve finds, without parsing, the lines that a filter might accept.
type sieve struct {
	needles      [][]byte // what each such line holds, the rarest first
	since, until time.Time
}

func (f *Filter) sieve() sieve {
	s := sieve{since: f.Since, until: f.Until}
	add := func(value, end string) {
		if quoted, _ := jsontext.AppendQuote(nil, value); value != "" { // invalid UTF-8 is in no record
			s.needles = append(s.needles, append(quoted[1:len(quoted)-1], end...))
		}
	}
	add(f.ID, `"`)
	add(f.Sandbox, `"`)
	add(f.Tool, `"`)
	add(f.Rule, "")
	add(f.Decision, `"`)
	return s
}

// candidates yields such lines of a block of whole lines, without their newlines.
func (s sieve) candidates(block []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var line []byte
		for rest := block; len(rest) > 0; {
			if len(s.needles) > 0 {
				found := bytes.Index(rest, s.needles[0])
				if found < 0 {
					return
				}
				rest = rest[bytes.LastIndexByte(rest[:found], '\n')+1:]
			}
			if line, rest, _ = bytes.Cut(rest, []byte("\n")); s.passes(line) && !yield(line) {
				return
			}
		}
	}
}

func (s sieve) passes(line []byte) bool {
	if len(line) == 0 || slices.ContainsFunc(s.needles, func(needle []byte) bool { return !bytes.Contains(line, needle) }) {
		return false
	}
	if s.since.IsZero() && s.until.IsZero() {
		return true
	}
	at := timeOf(line)
	return at.IsZero() || !at.Before(s.since) && (s.until.IsZero() || !at.After(s.until))
}

// timeOf returns the first timestamp in text, or zero.
func timeOf(text []byte) (at time.Time) {
	_, text, _ = bytes.Cut(text, []byte(`"timestamp":"`))
	text, _, _ = bytes.Cut(text, []byte(`"`))
	_ = at.UnmarshalText(text) // parsing the line will tell
	return at
}
