//go:build !linux

package process

import (
	"errors"
	"os/exec"
)

// Usage reads what the process has spent. Outside Linux it returns
// [errors.ErrUnsupported].
func (p *Process) Usage() (Usage, error) { return Usage{}, errors.ErrUnsupported }

func dieWithParent(*exec.Cmd) {}
