package cases

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"go.yaml.in/yaml/v4"
)

// Load reads a case file. It reports the file's mistakes together, one a line,
// each with its position.
func Load(name string) (*File, error) {
	return source{name: name, read: os.ReadFile, resolve: func(relative string) string {
		if filepath.IsAbs(relative) {
			return relative
		}
		return filepath.Join(filepath.Dir(name), relative)
	}}.load()
}

// LoadFS is [Load] for a file in fsys. The bundle's path is then one in fsys too.
func LoadFS(fsys fs.FS, name string) (*File, error) {
	return source{
		name:    name,
		read:    func(name string) ([]byte, error) { return fs.ReadFile(fsys, name) },
		resolve: func(relative string) string { return path.Join(path.Dir(name), relative) },
	}.load()
}

// source is a case file and the means to read what lies beside it.
type source struct {
	name    string
	read    func(name string) ([]byte, error)
	resolve func(relative string) string
}

func (s source) load() (*File, error) {
	text, err := s.read(s.name)
	if err != nil {
		return nil, err
	}
	var doc document
	if err := yaml.Load(text, &doc, yaml.WithKnownFields()); err != nil {
		return nil, s.locate(err)
	}
	if len(doc.Cases) == 0 {
		return nil, fmt.Errorf("%s: no cases: list them under the key \"cases\"", s.name)
	}
	file := new(File)
	if doc.Bundle != "" {
		file.Bundle = s.resolve(doc.Bundle)
	}
	var mistakes []error
	for _, entry := range doc.Cases {
		c, err := entry.build(doc.Defaults, s)
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s:%d: %w", s.name, entry.line, err))
		}
		file.Cases = append(file.Cases, c)
	}
	if mistakes != nil {
		return nil, errors.Join(mistakes...)
	}
	return file, nil
}

// locate rewrites the YAML library's errors as "file:line: message".
func (s source) locate(err error) error {
	var causes []*yaml.LoadError
	if many, ok := errors.AsType[*yaml.LoadErrors](err); ok {
		causes = many.Errors
	} else if one, ok := errors.AsType[*yaml.LoadError](err); ok {
		causes = append(causes, one)
	} else {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	located := make([]error, len(causes))
	for i, cause := range causes {
		located[i] = fmt.Errorf("%s:%d: %s", s.name, max(cause.Mark.Line, 1), cause.Message)
	}
	return errors.Join(located...)
}
