package token

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sluice/sluice/govern/state"
)

var ann = Person{User: "ann", Role: Admin, Namespace: "billing"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPeople(t *testing.T) *People {
	dir, err := state.Open(t.TempDir())
	must(t, err)
	people, err := OpenPeople(dir)
	must(t, err)
	return people
}

func TestTokensEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		people := newPeople(t)
		issue := func() string {
			time.Sleep(time.Microsecond)
			token, err := people.Issue(ann, time.Hour)
			must(t, err)
			return token
		}
		expect := func(what, token string, valid bool) {
			if person, err := people.Verify(token); (err == nil) != valid || (person == ann) != valid {
				t.Errorf("%s: %v, %v", what, person, err)
			}
		}
		first, second := issue(), issue()
		must(t, Revoke(people.state, first))
		expect("revoked", first, false)
		expect("its sibling", second, true)
		must(t, RevokeUser(people.state, "ann"))
		third := issue()
		expect("from before the user was revoked", second, false)
		expect("from just after", third, true)
		time.Sleep(time.Hour)
		expect("expired", third, false)
	})
}

func TestOnlyItsOwnKindOfTokenPasses(t *testing.T) {
	people := newPeople(t)
	good := claims{Audience: []string{people.audience}, ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour)), Person: ann, Issued: time.Now()}
	endless, otherKind := good, good
	endless.ExpiresAt, otherKind.Audience = nil, []string{"other"}
	for i, c := range []struct {
		claims claims
		method jwt.SigningMethod
		key    any
	}{
		{good, jwt.SigningMethodEdDSA, people.key}, // the only valid one
		{endless, jwt.SigningMethodEdDSA, people.key},
		{otherKind, jwt.SigningMethodEdDSA, people.key},
		{good, jwt.SigningMethodEdDSA, newPeople(t).key},
		{good, jwt.SigningMethodHS256, []byte(people.key[32:])},
		{good, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType},
	} {
		token, err := jwt.NewWithClaims(c.method, c.claims).SignedString(c.key)
		must(t, err)
		if _, err := people.Verify(token); (err == nil) != (i == 0) {
			t.Errorf("token %d: %v", i, err)
		}
	}
}

func TestRunTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		people := newPeople(t)
		runs, err := OpenRuns(people.state)
		must(t, err)
		builder := Run{Name: "r1", Namespace: "lab", Agent: "builder", Version: 3, Act: "user:ann"}
		expect := func(what, token string, valid bool) {
			if run, err := runs.Verify(token); (err == nil) != valid || valid && *run != builder {
				t.Errorf("%s: %v, %v", what, run, err)
			}
		}
		issue := func() string {
			token, err := runs.Issue(builder, time.Hour)
			must(t, err)
			expect("new", token, true)
			return token
		}
		first, second := issue(), issue()
		if _, err := people.Verify(first); err == nil {
			t.Error("a run's token passes for a person's")
		}
		persons, err := people.Issue(ann, time.Hour)
		must(t, err)
		expect("a person's", persons, false)
		must(t, Revoke(people.state, first))
		expect("revoked", first, false)
		expect("its sibling", second, true)
		must(t, RevokeRun(people.state, "r1"))
		expect("from before the run was revoked", second, false)
		third := issue()
		time.Sleep(time.Hour)
		expect("expired", third, false)
		if runs.Forget(time.Minute); runs.known.Size() != 0 {
			t.Error("idle tokens are remembered")
		}
		if Revoke(newPeople(t).state, third) == nil {
			t.Error("another directory revoked the token")
		}
	})
}
