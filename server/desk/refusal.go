package desk

import (
	"errors"

	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/pipeline"
)

// Refusal is an entrance's error for a request that is denied without consulting policy.
type Refusal pipeline.Code

func (r Refusal) Error() string { return string(r) }

// CodeOf returns the code with which to deny a request that could not be read. It
// reports false for an error that leaves nobody to answer.
func CodeOf(err error) (pipeline.Code, bool) {
	if errors.Is(err, wire.ErrMalformed) {
		return pipeline.InvalidRequest, true
	}
	refusal, refused := errors.AsType[Refusal](err)
	return pipeline.Code(refusal), refused
}
