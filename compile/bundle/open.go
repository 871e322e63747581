package bundle

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"
	"time"
)

// Opener reads bundles.
type Opener struct {
	// Trust holds the keys that may have signed. With nil, no signature is checked.
	Trust *TrustRoots
	// Now must lie in a manifest's validity window, unless it is zero.
	Now time.Time
	// Gently leaves half of the processors to other work.
	Gently bool
}

// Open reads the bundle at path, as [Opener.Path] does.
func Open(path string, trust *TrustRoots, now time.Time) (*Bundle, error) {
	return Opener{Trust: trust, Now: now}.Path(path)
}

// Path reads the bundle at path.
//
// With trust roots, path is a signed manifest or a directory whose top level has
// [ManifestName] or else exactly one. Without, a directory is read as [ReadDir]
// reads it, and a manifest passes every check but that of its signature.
//
// Nothing outside the bundle's directory is read, whatever links it holds.
func (o Opener) Path(path string) (*Bundle, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("open bundle: %w", err)
	}
	dir, manifest := path, ""
	if !info.IsDir() {
		dir, manifest = filepath.Dir(path), filepath.Base(path)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("open bundle: %w", err)
	}
	defer root.Close()
	return o.open(root.FS(), dir, manifest)
}

// Contents reads a bundle from memory, which messages call name. If no manifest
// is named, a signed bundle is in the shallowest folder that has one.
func (o Opener) Contents(c Contents, name string) (*Bundle, error) {
	files := make(fstest.MapFS, len(c.Files))
	for path, data := range c.Files {
		files[path] = &fstest.MapFile{Data: data}
	}
	top := "."
	if o.Trust != nil && c.Manifest == "" {
		top = c.manifestFolder()
	}
	fsys, err := fs.Sub(files, top)
	if err != nil {
		return nil, err
	}
	return o.open(fsys, filepath.Join(name, top), c.Manifest)
}

func (c Contents) manifestFolder() string {
	shallowFirst := func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")), cmp.Compare(a, b))
	}
	for _, name := range slices.SortedFunc(maps.Keys(c.Files), shallowFirst) {
		if isPolicyFile(name) && new(folder).holdsManifest(member{path: name, data: c.Files[name]}) {
			return path.Dir(name)
		}
	}
	return "."
}

func (o Opener) open(fsys fs.FS, name, manifestPath string) (*Bundle, error) {
	files := &folder{fsys: fsys, name: name, gently: o.Gently}
	if manifestPath == "" && o.Trust == nil {
		return files.readDir()
	}
	manifest := member{path: manifestPath}
	var err error
	if manifestPath == "" {
		manifest, err = files.findManifest()
	} else if manifest.data, err = files.read(manifestPath); err != nil {
		err = fmt.Errorf("read manifest %s: %w", files.display(manifestPath), err)
	}
	if err != nil {
		return nil, err
	}
	return files.openManifest(manifest, o.Trust, o.Now)
}
