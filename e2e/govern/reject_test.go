package govern

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/e2e"
)

func (s *site) validBetween(revision uint64, from, to time.Duration) map[string][]byte {
	now := time.Now()
	return signed(s.signer, bundle.Terms{ID: "acme/test", Revision: revision, NotBefore: now.Add(from), ExpiresAt: now.Add(to)}, policy(revision))
}

func TestRejectedBundlesLeaveTheOldOneServing(t *testing.T) {
	s := newSite(t)
	s.publish(s.revision(5))
	n := s.serve(s.flags()...)

	edited, broken := s.revision(6), policy(6)
	edited["b.yaml"] = policy(7)["b.yaml"]
	broken["a.yaml"] = bytes.Replace(broken["a.yaml"], []byte("permit"), []byte("permi"), 1)
	for _, c := range []struct {
		code  string
		files map[string][]byte
	}{
		{"manifest_hash_mismatch", edited},
		{"signature_invalid", signed(foreignKey("other"), terms(6), policy(6))},
		{"signature_invalid", signed(foreignKey("release"), terms(6), policy(6))},
		{"counter_regression", s.revision(4)},
		{"counter_content_mismatch", signed(s.signer, terms(5), policy(6))},
		{"bundle_not_yet_valid", s.validBetween(6, time.Hour, 2*time.Hour)},
		{"bundle_expired", s.validBetween(6, -2*time.Hour, -time.Hour)},
		{"compile_failed", signed(s.signer, terms(6), broken)},
	} {
		n.rejects(c.code, 5, func() { s.publish(c.files) })
	}

	// None of them spent revision 6.
	s.publish(s.revision(6))
	n.awaits(6)
	if got := n.refresh(); got != (answer{HTTP: http.StatusOK, Status: "refreshed", Version: 6}) {
		t.Errorf("refresh without a change: %+v", got)
	}
}

func TestRestart(t *testing.T) {
	s := newSite(t)
	s.publish(s.revision(5))
	s.serve(s.flags()...).Stop(syscall.SIGKILL)
	restart := func(code string) {
		t.Helper()
		n := s.serve(s.flags()...)
		n.serves(5)
		if got := n.refresh(); got.Code != code || len(n.records("policy.bundle_rejected."+code)) != 1 {
			t.Errorf("refresh: %+v, want one record of %s", got, code)
		}
		n.Stop(syscall.SIGKILL)
	}
	s.publish(signed(s.signer, terms(5), policy(4)))
	restart("counter_content_mismatch")
	s.publish(s.revision(4))
	restart("counter_regression")
	must(t, os.Rename(s.bundle, s.bundle+"-away"))
	restart("source_unavailable")
	must(t, os.Rename(s.bundle+"-away", s.bundle))

	// The mark holds without the last good bundle.
	s.write(s.state, map[string][]byte{"last-good.tar.gz": []byte("damaged")})
	s.refusesToStart("counter_regression", s.flags()...)
	s.publish(s.revision(6))
	s.write(s.state, map[string][]byte{"high-water-mark": []byte("damaged")})
	s.refusesToStart("counter_persist_failed", s.flags()...)
}

func TestKeyRotationAndWithdrawal(t *testing.T) {
	s := newSite(t)
	s.publish(s.revision(1))
	n := s.serve(s.flags()...)

	// The same manifest under a new key needs no new revision, and frees the old key.
	s.signer = s.trustNewKey("next")
	s.publish(s.revision(1))
	n.refresh()
	must(t, os.Remove(filepath.Join(s.trust, "release.pub")))
	n.refresh()
	n.serves(1)

	key := filepath.Join(s.trust, "next.pub")
	must(t, os.Rename(key, key+".withdrawn"))
	n.denies("withdrawn")
	must(t, os.Rename(key+".withdrawn", key))
	n.awaits(1)

	// A broken key file does not hold up the withdrawal of another.
	s.write(s.trust, map[string][]byte{"broken.pub": nil})
	must(t, os.Remove(key))
	n.denies("withdrawn")
	n.refresh()
	if got := len(n.records("policy.bundle_rejected.trust_root_withdrawn")); got != 2 {
		t.Errorf("%d withdrawals on record", got)
	}
	must(t, os.Remove(filepath.Join(s.trust, "broken.pub")))
	s.signer = s.trustNewKey("third")
	s.refusesToStart("signature_invalid", s.flags()...) // nor does the last good bundle serve
	s.publish(s.revision(2))
	n.awaits(2)
}

func TestExpiredAtStart(t *testing.T) {
	s := newSite(t)
	s.publish(s.validBetween(1, -2*time.Hour, -time.Hour))
	n := s.serve(s.flags()...)
	n.denies("expired at")
	n.Stop(syscall.SIGTERM)

	n = s.serve(append(s.flags(), "--expiry-grace", "2h")...)
	n.serves(1)
	n.reports("sluice_bundle_usable 1", "sluice_bundle_expiring 1")
	s.publish(s.revision(2))
	n.awaits(2)
	n.reports("sluice_bundle_expiring 0")
}

func TestExpiryWhileServing(t *testing.T) {
	s := newSite(t)
	s.publish(s.validBetween(1, -time.Hour, 3*time.Second))
	n := s.serve(s.flags()...)
	n.denies("expired at")
	e2e.Eventually(t, "the log to tell", func() bool { return strings.Contains(n.Log(), "the bundle has expired") })
	s.publish(s.revision(2))
	n.awaits(2)
	if status, body := n.Get(t, "/readyz"); status != http.StatusOK {
		t.Errorf("/readyz: %d %s", status, body)
	}
}

func TestRefreshNeedsAnAdmin(t *testing.T) {
	s := newSite(t)
	s.publish(s.revision(1))
	n := s.serve(s.flags()...)
	issue := func(state string, flags ...string) string {
		return sluice(t, append([]string{"token", "person", "--state-dir", state, "--user", "bob"}, flags...)...)
	}
	expect := func(token string, want int) {
		t.Helper()
		if got := n.refreshAs(token); got.HTTP != want {
			t.Errorf("got %+v, want %d", got, want)
		}
	}
	bob := issue(s.state, "--role", "admin")
	expect(bob, http.StatusOK)
	expect("", http.StatusUnauthorized)
	expect(issue(t.TempDir(), "--role", "admin"), http.StatusUnauthorized)
	expect(issue(s.state, "--role", "viewer"), http.StatusForbidden)
	expect(issue(s.state, "--role", "admin", "--namespace", "team"), http.StatusForbidden)
	sluice(t, "token", "revoke", "--state-dir", s.state, "--user", "bob")
	expect(bob, http.StatusUnauthorized)
	expect(n.token, http.StatusOK)
	sluice(t, "token", "revoke", "--state-dir", s.state, n.token)
	for range 200 {
		expect(n.token, http.StatusUnauthorized)
	}
	if got := len(n.records("auth.http_bearer_invalid")); got < 4 || got > 100 {
		t.Errorf("%d records of about 200 refusals", got)
	}
	if refreshes := n.records("policy.refresh_triggered"); len(refreshes) != 2 || refreshes[0].Get("user_id") != "bob" {
		t.Errorf("refreshes: %v", refreshes)
	}
}
