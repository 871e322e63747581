package cases

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/sluice/sluice/internal/yamldoc"
)

// Load reads a case file. It reports the file's mistakes together, each with its
// position and a hint.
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
	var problems yamldoc.Problems
	file := new(File)
	for root := range yamldoc.Documents(s.name, text, &problems) {
		s.readDocument(root, file)
	}
	if len(problems) == 0 && len(file.Cases) == 0 {
		problems.Add(yamldoc.Position{File: s.name}, "the file has no cases", `list them under the key "cases"`)
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return file, nil
}
