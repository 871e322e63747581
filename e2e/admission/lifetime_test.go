package admission

import (
	"net/http"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/govern/provenance"
)

// The refresher goes by these annotations, so a caller who could set them would escape it.
func TestACallerCannotPinASandbox(t *testing.T) {
	g := newFleet(t).serve(1, nil).as("ann", "payments")
	const pin = `{"annotations":{"` + prefix + `policy-version":"99","` + prefix + `policy-valid-until":"99999999999999"}}`
	for method, op := range map[string]operation{"CreateSandbox": box, "UpdateConfig": refresh(t, "box", g.create(box).token(t))} {
		admitted := g.admit(method, op.with(t, pin))
		if admitted.get(t, "annotations", prefix+"policy-version").GetStringValue() != "1" || admitted.get(t, "annotations", prefix+"policy-valid-until") != nil {
			t.Errorf("%s: %s", method, admitted)
		}
		g.validate(method, admitted.with(t, pin), "validate_denied.provenance_invalid")
	}
}

func TestAnExpiredTokenProvesOnlyItsCreator(t *testing.T) {
	f := newFleet(t)
	g := f.serve(1, nil, "--document-ttl-secs", "3600").as("ann", "payments")
	seed, err := os.ReadFile(f.seed)
	must(t, err)
	key := provenance.Key{ID: "apf-dev", TTL: time.Hour}
	key.Private, err = bundle.ParseSeed(seed)
	must(t, err)

	created := g.create(box)
	claims, err := key.Verify(created.token(t))
	must(t, err)
	deadline := strconv.FormatInt(claims.IssuedAt.Add(time.Hour).UnixMilli(), 10)
	if got := created.get(t, "annotations", prefix+"policy-valid-until").GetStringValue(); got != deadline {
		t.Errorf("valid until %q, want %s", got, deadline)
	}

	expired, err := key.Sign(claims, time.Now().Add(-2*time.Hour))
	must(t, err)
	for name, value := range claims.Annotations(expired) {
		created = created.with(t, `{"annotations":{"`+name+`":"`+value+`"}}`)
	}
	g.validate("CreateSandbox", created, "validate_denied.provenance_stale")

	g.state = created
	if renewed := g.as("refresher", "").admit("UpdateConfig", refresh(t, "box", expired)); rulesOf(renewed.policy(t, "policy")) != "ledger" {
		t.Errorf("renewed: %s", renewed)
	}
}

func TestNoJWKSWithoutTheInterceptor(t *testing.T) {
	t.Parallel()
	server := e2e.Serve(t, "--bundle-path", e2e.Path("examples", "starter"), "--unsigned")
	if status, body := server.Get(t, "/.well-known/jwks.json"); status != http.StatusNotFound {
		t.Errorf("got %d %s", status, body)
	}
}
