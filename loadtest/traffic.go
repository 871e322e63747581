package loadtest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/loadtest/workload"
)

// Traffic is a set of requests and the bundle under which their answers hold.
type Traffic struct {
	description string
	cases       func() []cases.Case
	// bundle returns the bundle's path, writing it under scratch if need be.
	bundle func(scratch string) (string, error)
	// remedy says how to make another server serve that bundle.
	remedy string
}

// TrafficFromFile reads a case file.
func TrafficFromFile(path string) (*Traffic, error) {
	if inside, _ := fs.Glob(os.DirFS(path), "*.cases.yaml"); len(inside) > 0 { // The pattern is well formed.
		return nil, fmt.Errorf("%s is a directory\nhint: give a case file, such as %s", path, filepath.Join(path, inside[0]))
	}
	file, err := cases.Load(path)
	if err != nil {
		return nil, err
	}
	return &Traffic{
		description: fmt.Sprintf("%s, %s", path, plural(len(file.Cases), "case", "cases")),
		cases:       func() []cases.Case { return file.Cases },
		bundle: func(string) (string, error) {
			if file.Bundle == "" {
				return "", fmt.Errorf("%s names no bundle: add one, or give --target", path)
			}
			return file.Bundle, nil
		},
		remedy: "serve the bundle that " + path + " was written for",
	}, nil
}

// WorkloadChoice names a built-in workload. Each override is nil, or replaces
// that workload's own value.
type WorkloadChoice struct {
	Name                  string
	Seed                  uint64
	Statements, Detectors *int
	BodySize              *Size
}

// Size is a number of bytes, written as in 600 or 200KiB.
type Size int

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes > workload.MaxBodyBytes {
		return fmt.Errorf("%q is not a size of at most 4MiB, such as 600 or 200KiB", text)
	}
	*s = Size(bytes)
	return nil
}

// resizedBodyBudget bounds the bodies held in memory when their size is overridden.
const resizedBodyBudget = 128 << 20

func (c WorkloadChoice) spec() (workload.Spec, error) {
	spec, known := workload.Named(c.Name)
	if !known {
		return spec, fmt.Errorf("there is no workload %q: choose from %s", c.Name, strings.Join(workload.Names(), ", "))
	}
	spec.Seed = c.Seed
	if c.Statements != nil {
		spec.Statements = *c.Statements
	}
	if c.Detectors != nil {
		spec.Detectors = *c.Detectors
	}
	if c.BodySize != nil {
		spec.BodyBytes = int(*c.BodySize)
		spec.Requests = min(spec.Requests, resizedBodyBudget/max(spec.BodyBytes, 1))
	}
	return spec, spec.Validate()
}

// Traffic returns the workload's requests.
func (c WorkloadChoice) Traffic() (*Traffic, error) {
	spec, err := c.spec()
	if err != nil {
		return nil, err
	}
	generated := workload.New(spec)
	return &Traffic{
		description: fmt.Sprintf("workload %s, seed %d, %s, %d detectors, body size %s",
			c.Name, c.Seed, plural(spec.Statements, "statement", "statements"), spec.Detectors, humanize.IBytes(uint64(spec.BodyBytes))),
		cases: generated.Cases,
		bundle: func(scratch string) (string, error) {
			dir := filepath.Join(scratch, "bundle")
			return dir, generated.WriteBundle(dir)
		},
		remedy: "add --write-bundle DIR to this command, and serve that directory",
	}, nil
}

// WriteBundle writes the workload's bundle into a new or empty directory.
func (c WorkloadChoice) WriteBundle(dir string) error {
	spec, err := c.spec()
	if err != nil {
		return err
	}
	return workload.New(spec).WriteBundle(dir)
}
