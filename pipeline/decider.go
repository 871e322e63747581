// Package pipeline decides requests: a Request and a compiled bundle go in, and a
// Decision comes out. It knows no transport, and every entrance shares it.
//
// Start with compile.Open, then call Decide on a Decider. A decision has these steps:
//
//  1. Read. The body is decompressed and decoded as its receiver would, and a tool
//     call is recognised. What two receivers could read differently is denied.
//  2. Enrich. Providers, if there are any, supply facts from other systems.
//  3. Annotate. Detectors describe the request, each when a rule first asks for it.
//  4. Rules. The index yields the statements that could apply, in bundle order. A
//     forbid denies, and a tool call needs a permit from a capability rule. A
//     request that tool policies govern needs a permit from them instead.
//  5. Effects. Those of the permits that fired edit the body and headers.
//
// Deciding cannot fail: whatever goes wrong is a denial with a Code.
package pipeline

import (
	"context"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"
	"unsafe"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/body"
	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
	"github.com/sluice/sluice/internal/urlpart"
	"github.com/sluice/sluice/pip"
)

// Decider holds the working memory of one decision at a time, so that most
// decisions allocate nothing. The zero Decider is ready. It must not be copied,
// and each goroutine needs its own.
type Decider struct {
	Gates
	// Providers supply the facts at context.<domain>. Nil is none.
	Providers *pip.Stage

	snapshot *compile.Snapshot
	request  *Request
	now      time.Time
	decision Decision

	format    body.Format
	body      body.Body
	readings  readings
	env       eval.Env
	records   records
	annotator annotator
	rules     rules
	tools     tools
	effects   effects
	reason    []byte

	holdsWorker bool
	actionID    []byte
	directIndex rawjson.KeyIndex
	enrichment  pip.Enrichment
	keyPath     []rawjson.Selected
}

// Decide judges a request. The Decision may point into the request and into the
// Decider, and is valid until the Decider's next call.
func (d *Decider) Decide(ctx context.Context, snapshot *compile.Snapshot, request *Request) (decision *Decision) {
	d.begin(snapshot, request)
	defer d.survive(request)
	decision = &d.decision
	if refusal := d.read(ctx); refusal != "" {
		decision.Refuse(refusal)
		return decision
	}
	if d.route() && (d.Providers == nil || d.enrich(ctx)) && d.applyRules() && d.removeProviderTools() {
		d.applyEffects()
	}
	if request.Direct == nil {
		d.enforceLimits()
	}
	return decision
}

// survive turns a panic into a denial.
func (d *Decider) survive(request *Request) {
	if cause := recover(); cause != nil {
		slog.Error("a decision panicked", "cause", cause, "stack", string(debug.Stack()))
		*d = Decider{Gates: d.Gates, Providers: d.Providers} // its working memory may be in any state
		d.Refuse(request, EvaluationFailed)
	}
}

// Refuse denies a request without consulting policy, for a fault that an entrance found.
func (d *Decider) Refuse(request *Request, code Code) *Decision {
	d.begin(nil, request)
	d.decision.Refuse(code)
	return &d.decision
}

// Release ends the last Decision's life early, and gives back the large buffers
// behind it. Call it before a Decider goes idle.
func (d *Decider) Release() {
	d.snapshot, d.request = nil, nil
	d.reason, d.actionID, d.directIndex = emptied(d.reason), emptied(d.actionID), rawjson.KeyIndex{}
	d.decision.reset()
	d.body.Reset()
	d.env.Reset()
	d.annotator.reset()
	d.rules.reset()
	d.tools.reset()
	d.effects.reset()
}

// emptied keeps a buffer for the next request, unless a long name has grown it.
func emptied(buf []byte) []byte {
	const kept = 4096
	if cap(buf) > kept {
		return nil
	}
	return buf[:0]
}

func (d *Decider) begin(snapshot *compile.Snapshot, request *Request) {
	d.Release()
	d.snapshot, d.request, d.now = snapshot, request, request.Time
	d.readings, d.holdsWorker = readings{}, false
	if request.Direct != nil {
		d.readDirect(request.Direct)
		return
	}
	d.decision.Host = urlpart.Host(request.Host)
	d.decision.Method = strings.ToUpper(request.Method)
	d.decision.Path = urlpart.Path(request.Path)
}

// time reads the clock only if policy asks for it.
func (d *Decider) time() time.Time {
	if d.now.IsZero() {
		d.now = time.Now()
	}
	return d.now.UTC()
}

// joinReason builds a reason in the Decider's own memory.
func (d *Decider) joinReason(parts ...string) string {
	d.reason = d.reason[:0]
	for _, part := range parts {
		d.reason = append(d.reason, part...)
	}
	return unsafe.String(unsafe.SliceData(d.reason), len(d.reason))
}
