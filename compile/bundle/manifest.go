package bundle

import (
	"bytes"
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/yamldoc"
)

// manifest is a PolicyBundle document.
type manifest struct {
	id          Field[string]
	revision    Field[uint64]
	notBefore   Field[string]
	expiresAt   Field[string]
	members     []listedMember
	minVersions []Field[string]
}

type listedMember struct{ path, digest Field[string] }

var bundleID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:@/+=-]{0,511}$`)

// parseManifest reads a payload, which must be exactly one document.
func parseManifest(name string, payload []byte) (manifest, error) {
	var m manifest
	var problems Problems
	count := 0
	for root := range yamldoc.Documents(name, payload, &problems) {
		if count++; count == 1 {
			m = readManifest(root)
		} else if len(problems) == 0 {
			root.Report("a manifest must be one document", "move the others to member files")
		}
	}
	if count == 0 {
		problems.Add(Position{File: name}, "the manifest is empty", "name a file of kind PolicyBundle")
	}
	if len(problems) == 0 {
		return m, nil
	}
	rejection := &Rejection{}
	for _, p := range problems {
		rejection.add(ParseFailed, p.Position, p.Message, p.Hint)
	}
	return m, rejection
}

func readManifest(root yamldoc.Node) manifest {
	top := root.Mapping()
	if top.Has("spec") {
		root.Report("this is a policy document, not a manifest", "name the directory that holds it, or a file of kind PolicyBundle")
		return manifest{}
	}
	top.Only("apiVersion", "kind", "metadata", "id", "description", "policy_revision",
		"not_before", "expires_at", "manifest", "runtime_compatibility")
	m := manifest{
		id:        top.Require("id").Text(),
		revision:  yamldoc.Int[uint64](top.Require("policy_revision"), 0, math.MaxUint64),
		notBefore: top.Require("not_before").Text(),
		expiresAt: top.Require("expires_at").Text(),
		members:   yamldoc.List(top.Get("manifest"), readListedMember).Value,
	}
	if m.id.OK() && !bundleID.MatchString(m.id.Value) {
		top.Get("id").Report(fmt.Sprintf("invalid bundle id %.80q", m.id.Value),
			"use up to 512 letters, digits and ._:@/+-= and start with a letter or digit")
	}
	if len(m.members) > MaxFiles {
		top.Get("manifest").Report("the manifest lists "+errTooManyFiles.Error(), "put several documents in each file")
	}
	for _, runtime := range top.Get("runtime_compatibility").Mapping().All() {
		m.minVersions = append(m.minVersions, runtime.Fields("min_version", "max_version").Get("min_version").Text())
	}
	return m
}

func readListedMember(n yamldoc.Node) listedMember {
	entry := n.Fields("path", "sha256")
	if !entry.Has("sha256") {
		entry.Require("sha256") // a blank one is not a fault of shape: it has a code of its own
	}
	return listedMember{path: entry.Require("path").Text(), digest: entry.Get("sha256").Text()}
}

func (f *folder) holdsManifest(m member) bool {
	return bytes.Contains(m.data, []byte(kindManifest)) && len(f.parse(m).manifests) > 0
}

// findManifest returns the file of kind PolicyBundle at the top of the folder: the one
// that signing writes, or else the only one.
func (f *folder) findManifest() (member, error) {
	entries, err := fs.ReadDir(f.fsys, ".")
	if err != nil {
		return member{}, fmt.Errorf("read bundle %s: %w", f.name, withoutPath(err))
	}
	// The search has a size budget of its own, since members are read again.
	search := folder{fsys: f.fsys, name: f.name}
	if data, err := search.read(ManifestName); err == nil {
		if signed := (member{path: ManifestName, data: data}); f.holdsManifest(signed) {
			return signed, nil
		}
	}
	var found member
	var names []string
	for _, entry := range entries {
		if !isPolicyFile(entry.Name()) {
			continue
		}
		m := member{path: entry.Name()}
		if m.data, m.err = search.read(m.path); f.holdsManifest(m) {
			found, names = m, append(names, m.path)
		}
	}
	switch at := (Position{File: f.name}); len(names) {
	case 1:
		return found, nil
	case 0:
		return member{}, Reject(SignatureInvalid, at, "the directory has no readable manifest at its top level",
			"sign the bundle, name its file of kind PolicyBundle, or load it as unsigned")
	default:
		return member{}, Reject(ParseFailed, at, "the directory has several manifests: "+strings.Join(names, ", "),
			"name the one to load, or call it "+ManifestName)
	}
}
