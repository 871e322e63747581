package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// ReadDir reads an unsigned bundle: every *.yaml and *.yml file in fsys, in
// the byte order of their paths, except manifests, case files (*.cases.yaml)
// and the contents of hidden folders. Links are followed as far as fsys
// allows. Messages give file names under name.
func ReadDir(fsys fs.FS, name string) (*Bundle, error) {
	return (&folder{fsys: fsys, name: name}).readDir()
}

// List returns the paths of the files and folders that [ReadDir] would open.
func List(fsys fs.FS) (files, folders []string) {
	found := (&folder{fsys: fsys}).walk()
	return found.paths, found.folders
}

// Matches reads an unsigned bundle's directory again, and reports whether it
// still holds what b was read from.
func (b *Bundle) Matches(fsys fs.FS) bool {
	files := &folder{fsys: fsys}
	return digestMembers(files.readAll(files.walk().paths)) == b.directoryDigest
}

func digestMembers(members []member) string {
	var listing []byte
	for _, m := range members {
		listing = fmt.Appendf(listing, "%s\x00%s\n", m.path, digest(m.data))
	}
	return digest(listing)
}

// readDir reads an unsigned bundle as if the ignored paths were not there.
func (f *folder) readDir(ignored ...string) (*Bundle, error) {
	found := f.walk()
	if found.entries > MaxFiles {
		return nil, fmt.Errorf("read bundle %s: %w", f.name, errTooManyFiles)
	}
	paths := slices.DeleteFunc(found.paths, func(path string) bool { return slices.Contains(ignored, path) })
	read := f.readAll(paths)
	b := &Bundle{directoryDigest: digestMembers(read)}
	read = append(read, found.failures...)
	contents, problems := f.load(b, read, false)
	var members []member
	for i, m := range read {
		if !contents[i].isManifest() {
			members = append(members, m)
		}
	}
	b.Contents.Files = byPath(members)
	b.ArtifactDigest = digestMembers(members)
	b.PayloadDigest = b.ArtifactDigest
	if len(problems)+len(b.Rules)+len(b.Annotators)+len(b.Effects)+len(b.Findings)+len(b.Servers)+len(b.ToolPolicies)+len(b.Retained) == 0 {
		problems.Add(Position{File: f.name}, "the directory holds no policy documents",
			"name the directory that has your *.yaml policy files; an empty bundle would allow every plain request")
	}
	return b, problems.Err()
}

// walk finds the policy files of a directory. Unlike fs.WalkDir it enters
// linked folders, which is how Kubernetes mounts the folders of a ConfigMap.
type walk struct {
	*folder
	paths    []string
	folders  []string
	failures []member
	entries  int
}

func (f *folder) walk() *walk {
	found := &walk{folder: f}
	found.visit(".", nil)
	slices.Sort(found.paths)
	return found
}

var errLinkLoop = errors.New("it links to a folder that contains it")

// visit takes in whatever is at name, which lies under the given folders.
func (w *walk) visit(name string, ancestors []fs.FileInfo) {
	info, err := fs.Stat(w.fsys, name)
	switch {
	case err != nil:
		w.fail(name, err)
	case !info.IsDir():
		w.addFile(name)
	case slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		w.fail(name, errLinkLoop)
	default:
		w.enter(name, append(ancestors, info))
	}
}

func (w *walk) enter(dir string, ancestors []fs.FileInfo) {
	w.folders = append(w.folders, dir)
	entries, err := fs.ReadDir(w.fsys, dir)
	if err != nil {
		w.fail(dir, err)
	}
	for _, entry := range entries {
		if w.entries++; w.entries > MaxFiles {
			return
		}
		name := path.Join(dir, entry.Name())
		if entry.Type().IsRegular() || isHidden(entry.Name()) && !entry.IsDir() {
			w.addFile(name)
		} else if !isHidden(entry.Name()) {
			w.visit(name, ancestors)
		}
	}
}

func (w *walk) addFile(name string) {
	if isPolicyFile(name) {
		w.paths = append(w.paths, name)
	}
}

func (w *walk) fail(name string, err error) {
	w.failures = append(w.failures, member{path: name, err: withoutPath(err)})
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// isPolicyFile ignores case, so that RULES.YAML is not silently left out.
func isPolicyFile(name string) bool {
	name = strings.ToLower(name)
	extension := path.Ext(name)
	return (extension == ".yaml" || extension == ".yml") && !strings.HasSuffix(name, ".cases"+extension)
}
