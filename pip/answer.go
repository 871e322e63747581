package pip

import (
	"time"

	"github.com/sluice/sluice/internal/eval"
)

// Status says how a lookup ended.
type Status uint8

// The statuses. Those after NoData are failures, and so is NoData where a request
// lacks a usable key.
const (
	NotApplicable Status = iota
	Found
	NoData
	Timeout
	Unavailable
	Capacity
	InvalidOutput
	Unauthorized
	Misconfigured
	InvalidInput
	Internal
	// Statuses is how many there are.
	Statuses
)

var statusNames = [Statuses]string{
	"not_applicable", "found", "no_data", "timeout", "unavailable", "capacity",
	"invalid_output", "unauthorized", "misconfigured", "invalid_input", "internal",
}

// String returns the name that rules, reasons and records use.
func (s Status) String() string { return statusNames[s] }

// answer is what came of a question. Requests share it, so nothing changes it.
type answer struct {
	status   Status
	severity severity
	// cause is for the operator's log.
	cause error

	claims eval.Fields
	// claimBytes is roughly the memory that the claims take.
	claimBytes int
	evidence   string
	// verified says that the answer came from an authenticated peer.
	verified bool
	// age and ttl are the provider's own figures, or zero.
	age, ttl time.Duration
}

type severity uint8

const (
	answered severity = iota
	// degradable failures deny unless the registration says otherwise.
	degradable
	fatal
)

func failure(status Status, cause error) *answer {
	if status == InvalidInput || status == Internal {
		return &answer{status: status, severity: fatal, cause: cause}
	}
	return &answer{status: status, severity: degradable, cause: cause}
}

// The answers that need no provider.
var (
	notAsked     = &answer{status: NotApplicable}
	missingKey   = failure(NoData, nil)
	unusableKey  = &answer{status: NoData, severity: fatal}
	invalidInput = failure(InvalidInput, nil)
	timedOut     = failure(Timeout, nil)
	noSlot       = failure(Capacity, nil)
	overShare    = &answer{status: Capacity, severity: fatal}
)
