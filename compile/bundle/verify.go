package bundle

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"
)

const signAgainHint = "sign the bundle again"

// openManifest verifies a manifest and loads its members. No member is parsed
// until every check has passed.
func (f *folder) openManifest(file member, trust *TrustRoots, now time.Time) (*Bundle, error) {
	b := &Bundle{ArtifactDigest: digest(file.data)}
	members, err := f.verify(b, file, trust, now)
	if rejection, ok := errors.AsType[*Rejection](err); ok {
		rejection.Bundle = b.Identity
	}
	if err != nil {
		return nil, err
	}
	b.Contents = Contents{Manifest: file.path, Files: byPath(append(members, file))}
	_, problems := f.load(b, members, true)
	return b, problems.Err()
}

// verify fills in b from its manifest, as far as the checks let it get.
func (f *folder) verify(b *Bundle, file member, trust *TrustRoots, now time.Time) (members []member, err error) {
	name := f.display(file.path)
	var payload []byte
	if trust == nil {
		payload = withoutSignature(file.data)
	} else if payload, b.KeyID, err = trust.verify(name, file.data); err != nil {
		return nil, err
	}
	m, err := parseManifest(name, payload)
	if err != nil {
		return nil, err
	}
	b.ID, b.Revision, b.PayloadDigest = m.id.Value, m.revision.Value, digest(payload)

	rejection := &Rejection{}
	members = f.readListed(m.members, rejection)
	b.NotBefore, b.ExpiresAt = m.checkWindow(now, rejection)
	m.checkVersions(rejection)
	if b.Revision == 0 {
		rejection.add(CounterRegression, m.revision.Position, "bundle counter 0 <= high-water-mark 0", "policy_revision starts at 1")
	}
	if len(rejection.Reasons) > 0 {
		return nil, rejection
	}
	return members, nil
}

// readListed reads each member once, so the bytes hashed are the bytes parsed.
func (f *folder) readListed(listed []listedMember, rejection *Rejection) []member {
	paths := make([]string, len(listed))
	for i, entry := range listed {
		paths[i] = path.Clean(entry.path.Value)
	}
	members := f.readAll(paths)
	for i, m := range members {
		entry := listed[i]
		declared, actual := strings.TrimSpace(entry.digest.Value), digest(m.data)
		switch {
		case m.err != nil:
			rejection.add(MemberUnreadable, entry.path.Position, fmt.Sprintf("%s/%s (%v)", f.name, entry.path.Value, m.err), unreadableHint)
		case declared == "" || strings.EqualFold(declared, "REPLACE_WITH_DIGEST"):
			rejection.add(HashUnset, entry.digest.Position, m.path+" has no digest", "fill in the file's SHA-256, then "+signAgainHint)
		case !strings.EqualFold(declared, actual):
			rejection.add(HashMismatch, entry.digest.Position, fmt.Sprintf("%s: declared %.80s, actual %s", m.path, declared, actual),
				"the file has changed, if only in its line endings; restore it, or "+signAgainHint)
		}
	}
	return members
}

// checkWindow returns the validity window. Both its ends are inclusive.
func (m manifest) checkWindow(now time.Time, rejection *Rejection) (notBefore, expiresAt time.Time) {
	parse := func(field Field[string], code Code) (time.Time, bool) {
		// RFC 3339 allows a lower-case t and z, which package time does not.
		t, err := time.Parse(time.RFC3339, strings.ToUpper(field.Value))
		if err != nil {
			rejection.add(code, field.Position, fmt.Sprintf("%.80q is not an RFC 3339 time", field.Value), "write it like 2027-02-01T00:00:00Z")
		}
		return t, err == nil
	}
	notBefore, ok := parse(m.notBefore, NotBeforeInvalid)
	if ok {
		expiresAt, ok = parse(m.expiresAt, ExpiresAtInvalid)
	}
	if !ok || now.IsZero() {
		return notBefore, expiresAt
	}
	clock := now.UTC().Format(time.RFC3339)
	if now.Before(notBefore) {
		rejection.add(NotYetValid, m.notBefore.Position, fmt.Sprintf("valid from %s, and it is now %s", m.notBefore.Value, clock),
			"check this machine's clock, or wait until then")
	}
	if now.After(expiresAt) {
		rejection.add(Expired, m.expiresAt.Position, fmt.Sprintf("valid until %s, and it is now %s", m.expiresAt.Value, clock),
			signAgainHint+" with a later expires_at")
	}
	return notBefore, expiresAt
}

const (
	versionNumber = `(0|[1-9][0-9]*)`
	preRelease    = `(` + versionNumber + `|[0-9]*[A-Za-z-][0-9A-Za-z-]*)`
	buildLabel    = `[0-9A-Za-z-]+`
)

var semanticVersion = regexp.MustCompile(`^v?` + versionNumber + `(\.` + versionNumber + `){2}` +
	`(-` + preRelease + `(\.` + preRelease + `)*)?(\+` + buildLabel + `(\.` + buildLabel + `)*)?$`)

func (m manifest) checkVersions(rejection *Rejection) {
	for _, version := range m.minVersions {
		if version.Given && !semanticVersion.MatchString(version.Value) {
			rejection.add(RuntimeCompatInvalid, version.Position,
				fmt.Sprintf("min_version %.80q is not a semantic version", version.Value), "give all three numbers, as in 1.4.0")
		}
	}
}
