package govern

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern/source"
)

// The codes of a Keeper's own refusals. Packages bundle and source have the others.
const (
	CompileFailed          bundle.Code = "compile_failed"
	CounterContentMismatch bundle.Code = "counter_content_mismatch"
	CounterPersistFailed   bundle.Code = "counter_persist_failed"
	AuditUnavailable       bundle.Code = "audit_unavailable"
)

// Refusal says why what a source offers is not in force.
type Refusal struct {
	cause   error
	codes   []bundle.Code
	offered bundle.Identity
}

// refuse classifies an error, and gives nil for none.
func refuse(err error, offered bundle.Identity) *Refusal {
	if err == nil {
		return nil
	}
	r := &Refusal{cause: err, offered: offered}
	if rejection, ok := errors.AsType[*bundle.Rejection](err); ok {
		r.offered = cmp.Or(offered, rejection.Bundle)
		for _, reason := range rejection.Reasons {
			r.codes = append(r.codes, reason.Code)
		}
		r.codes = slices.Compact(r.codes)
	} else if _, ok := errors.AsType[bundle.Problems](err); ok {
		r.codes = []bundle.Code{CompileFailed}
	} else {
		r.codes = []bundle.Code{source.Unavailable}
	}
	return r
}

func (r *Refusal) Error() string { return r.cause.Error() }

// Code returns that of the first check to fail.
func (r *Refusal) Code() bundle.Code { return r.codes[0] }

// Operational reports whether a machine is at fault, rather than the bundle.
func (r *Refusal) Operational() bool {
	return slices.Contains([]bundle.Code{source.Unavailable, source.DownloadTruncated, CounterPersistFailed, AuditUnavailable}, r.Code())
}

func (r *Refusal) onlyExpired() bool { return slices.Equal(r.codes, []bundle.Code{bundle.Expired}) }

// refusalKey is the same for repeats of a refusal. The message is not, since it
// may hold the time or a port.
type refusalKey struct{ digest, codes string }

func (r *Refusal) key() refusalKey { return refusalKey{r.offered.ArtifactDigest, fmt.Sprint(r.codes)} }
