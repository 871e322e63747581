package pipeline

import (
	"strings"

	"github.com/sluice/sluice/internal/body"
	"github.com/sluice/sluice/internal/urlpart"
)

// readings tracks the ways in which receivers may read a path, a query and a body. A
// request must be allowed in each, as far as policy reads those parts.
type readings struct {
	// These list every reading, once policy has asked. The first is as sent.
	paths, queries, bodies alternatives
}

type alternatives struct {
	texts   [3]string
	count   int
	current int
}

func (a *alternatives) add(text string) {
	if a.count == 0 || text != a.texts[a.count-1] {
		a.texts[a.count] = text
		a.count++
	}
}

func (a *alternatives) all() []string { return a.texts[:a.count] }

func (a *alternatives) text() string { return a.texts[a.current] }

// advance moves to the next reading, or reports false and returns to the first.
func (a *alternatives) advance() bool {
	a.current = (a.current + 1) % max(1, a.count)
	return a.current != 0
}

// advance visits every mix of readings. A part that policy first reads in a later
// mix played no role in the earlier ones, so those need no second look.
func (r *readings) advance() bool {
	return r.queries.advance() || r.paths.advance() || r.bodies.advance()
}

func (d *Decider) path() string { return d.paths().text() }

func (d *Decider) paths() *alternatives {
	paths := &d.readings.paths
	if paths.count == 0 {
		paths.add(d.decision.Path)
		if strings.Contains(d.decision.Path, "%2F") {
			paths.add(urlpart.Path(strings.ReplaceAll(d.decision.Path, "%2F", "/")))
		}
	}
	return paths
}

// bodies has the undecoded bytes beside UTF-16, whose byte-order mark a receiver may ignore.
func (d *Decider) bodies() *alternatives {
	bodies := &d.readings.bodies
	if bodies.count == 0 {
		bodies.add(body.WellFormed(d.body.Text))
		if d.body.Transcoded() {
			bodies.add(body.WellFormed(d.body.Bytes))
		}
	}
	return bodies
}

func (d *Decider) queries() *alternatives {
	queries := &d.readings.queries
	if sent := d.request.Query; queries.count == 0 {
		queries.add(sent)
		queries.add(body.WellFormed(urlpart.Unescape(sent)))
		queries.add(body.WellFormed(urlpart.Unescape(strings.ReplaceAll(sent, "+", " "))))
	}
	return queries
}
