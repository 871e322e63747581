package auth

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/internal/audit/audittest"
	"github.com/sluice/sluice/server/auth/authtest"
)

type fields = map[string]any

// absent is the value that removes a field.
type absent struct{}

func spoil(token authtest.Token, header, claims fields) string {
	maps.Copy(token.Header, header)
	maps.Copy(token.Claims, claims)
	isAbsent := func(_ string, value any) bool { _, is := value.(absent); return is }
	maps.DeleteFunc(token.Header, isAbsent)
	maps.DeleteFunc(token.Claims, isAbsent)
	return token.Sign()
}

func TestGoodTokensNameTheirCaller(t *testing.T) {
	s := guarded(t, "")
	if c, err := s.present(s.GatewayToken().Sign()); err != nil || c.Kind != Gateway || c.SandboxID != "" || c.Audience != authtest.Audience {
		t.Errorf("the gateway is %+v, %v", c, err)
	}
	if c, err := s.present(s.SupervisorToken("box").Sign()); err != nil || c.Kind != Supervisor || c.SandboxID != "box" {
		t.Errorf("the supervisor is %+v, %v", c, err)
	}
}

func TestEachFaultInATokenIsRefused(t *testing.T) {
	s := guarded(t, "")
	header := func(f fields) string { return spoil(s.SupervisorToken("box"), f, nil) }
	claims := func(f fields) string { return spoil(s.SupervisorToken("box"), nil, f) }
	gateway := func(f fields) string { return spoil(s.GatewayToken(), nil, f) }
	part := func(token string, i int) string { return strings.Split(token, ".")[i] }
	good, none, now := claims(nil), header(fields{"alg": "none"}), time.Now().Unix()
	for want, tokens := range map[error][]string{
		errMalformed: {"", "a.b", "a.b.c", good + ".", good + "=", claims(fields{"pad": strings.Repeat("x", 2048)}), claims(fields{"sandbox_id": 7})},
		errType: {
			header(fields{"typ": "JWT"}), header(fields{"typ": absent{}}), header(fields{"typ": "OPENSHELL-EXT+JWT"}),
			header(fields{"typ": []string{tokenType}}),
		},
		errCritical:   {header(fields{"crit": []string{"b64"}})},
		errUnknownKey: {header(fields{"kid": "other"}), header(fields{"kid": absent{}}), authtest.NewGateway().GatewayToken().Sign()},
		errSignature: {
			none, part(none, 0) + "." + part(none, 1) + ".", header(fields{"alg": "HS256"}), header(fields{"alg": "ES256"}), header(fields{"alg": absent{}}),
			spoil(authtest.NewGateway().GatewayToken(), fields{"kid": s.KID}, nil),
			part(good, 0) + "." + part(gateway(nil), 1) + "." + part(good, 2),
		},
		errIssuer: {claims(fields{"iss": "openshell-gateway:other"}), claims(fields{"iss": absent{}})},
		errAudience: {
			claims(fields{"aud": authtest.Audience + "2"}), claims(fields{"aud": authtest.Issuer}), claims(fields{"aud": absent{}}),
			claims(fields{"aud": []string{authtest.Audience, "other"}}),
		},
		errIncomplete: {claims(fields{"jti": absent{}}), claims(fields{"iat": absent{}}), claims(fields{"exp": absent{}})},
		errLifetime: {
			claims(fields{"exp": 0}), claims(fields{"iat": now, "exp": now}), claims(fields{"iat": now, "exp": now + 3601}),
			claims(fields{"exp": 1e18}), claims(fields{"iat": -1e18}),
		},
		errEarly:   {claims(fields{"iat": now + 600}), claims(fields{"nbf": now + 600})},
		errExpired: {claims(fields{"iat": now - 60, "exp": now})},
		errIdentity: {
			claims(fields{"caller_kind": "admin"}), claims(fields{"caller_kind": absent{}}), claims(fields{"caller_kind": "gateway"}),
			claims(fields{"sandbox_id": absent{}}), claims(fields{"sandbox_id": "other"}), s.SupervisorToken("").Sign(),
			gateway(fields{"sub": "someone"}), gateway(fields{"sandbox_id": "box"}), gateway(fields{"sandbox_id": ""}),
		},
	} {
		for i, token := range tokens {
			if _, err := s.present(token); status.Code(err) != codes.Unauthenticated || status.Convert(err).Message() != want.Error() {
				t.Errorf("token %d: got %v, want %v", i, err, want)
			}
		}
	}
	if s.remembered() != 0 {
		t.Error("a bad token is remembered")
	}
}

func TestACallNeedsOneBearerTokenOfTheRightKind(t *testing.T) {
	s := guarded(t, "")
	gateway := s.GatewayToken().Sign()
	for i, c := range []struct {
		authorization []string
		want          codes.Code
	}{
		{[]string{"Bearer " + gateway}, codes.OK},
		{[]string{"bearer " + gateway}, codes.OK},
		{nil, codes.Unauthenticated},
		{[]string{gateway}, codes.Unauthenticated},
		{[]string{"Basic " + gateway}, codes.Unauthenticated},
		{[]string{"Bearer " + gateway, "Bearer " + gateway}, codes.Unauthenticated},
		{[]string{"Bearer " + s.SupervisorToken("box").Sign()}, codes.PermissionDenied},
	} {
		if _, err := s.guard.check(t.Context(), callWith("/gateway", c.authorization...)); status.Code(err) != c.want {
			t.Errorf("call %d: got %v, want %v", i, err, c.want)
		}
	}
}

func TestARememberedTokenExpires(t *testing.T) {
	for lines, holds := range map[string]time.Duration{"": time.Minute, "leeway_secs = 30": 90 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			s := guarded(t, lines)
			token := spoil(s.GatewayToken(), nil, fields{"exp": time.Now().Unix() + 60})
			first, _ := s.present(token)
			time.Sleep(holds - time.Nanosecond)
			if again, err := s.present(token); err != nil || again != first {
				t.Fatalf("%q: the token was not remembered: %v", lines, err)
			}
			if time.Sleep(time.Nanosecond); s.accepts(token) {
				t.Errorf("%q: the token outlived its expiry", lines)
			}
			s.run(t)
			if synctest.Wait(); s.remembered() != 0 {
				t.Errorf("%q: the token is still in memory", lines)
			}
		})
	}
}

func TestTheTrustFileBoundsALifetime(t *testing.T) {
	s, now := guarded(t, "max_lifetime_secs = 900\nleeway_secs = 0"), time.Now().Unix()
	span := func(iat, exp int64) bool {
		return s.accepts(spoil(s.GatewayToken(), nil, fields{"iat": now + iat, "exp": now + exp}))
	}
	if !span(0, 900) || span(0, 901) || span(50, 900) {
		t.Error("max_lifetime_secs or leeway_secs is not obeyed")
	}
}

func TestAFullMemoryKeepsItsTokensAndStillVerifies(t *testing.T) {
	s := guarded(t, "")
	early := s.GatewayToken().Sign()
	first, _ := s.present(early)
	for i := range maxRememberedTokens {
		s.guard.keyring.current.Load().remember(strconv.Itoa(i), first)
	}
	late := s.accepts(s.GatewayToken().Sign())
	if again, _ := s.present(early); !late || again != first || s.remembered() != maxRememberedTokens {
		t.Errorf("a new token accepted: %t; the old one kept: %t; %d remembered", late, again == first, s.remembered())
	}
}

func TestAFloodIsCountedAndHidesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := guarded(t, "")
		stop := s.run(t)
		synctest.Wait()
		token := s.SupervisorToken("box").Sign()
		caller, _ := s.present(token)
		for i := range 1000 {
			s.accepts(token + strconv.Itoa(i))
		}
		if err := caller.CheckSandbox("other"); status.Code(err) != codes.PermissionDenied || caller.CheckSandbox("box") != nil {
			t.Errorf("another sandbox got %v", err)
		}
		if again, _ := s.present(token); again != caller {
			t.Error("the good token was evicted")
		}
		time.Sleep(refusalInterval + time.Second)
		for range 7 {
			s.accepts("")
		}
		stop()

		var got strings.Builder
		for _, r := range audittest.ReadDir(t, s.auditDir) {
			fmt.Fprintln(&got, r.Get("reason_code"), r.Get("extensions.x_sluice.count"), r.Get("caller_sandbox_id"), r.Get("claimed_sandbox_id"))
		}
		const invalid = "extension_auth.credential_invalid %v <nil> <nil>\n"
		singles := strings.Repeat(fmt.Sprintf(invalid, nil), 5)
		want := singles + "extension_auth.sandbox_binding_mismatch <nil> box other\n" + fmt.Sprintf(invalid, 995) + singles + fmt.Sprintf(invalid, 2)
		if got.String() != want {
			t.Errorf("got records\n%swant\n%s", &got, want)
		}
	})
}

func TestARememberedTokenCostsOneAllocation(t *testing.T) {
	s := guarded(t, "")
	call := callWith("/any", "Bearer "+s.SupervisorToken("box").Sign())
	if n := testing.AllocsPerRun(100, func() {
		_, err := s.guard.check(t.Context(), call)
		noError(t, err)
	}); n > 1 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkRememberedToken(b *testing.B) {
	s, ctx := guarded(b, ""), b.Context()
	token := s.SupervisorToken("0b6f1f3e-6f0c-4a43-9f6e-2a3c5d7e9b11").Sign()
	s.accepts(token)
	call := callWith("/any", "Bearer "+token) // a copy, as each call brings
	b.ReportAllocs()
	for b.Loop() {
		if checked, err := s.guard.check(ctx, call); err != nil || CallerOf(checked).Kind != Supervisor {
			b.Fatal(err)
		}
	}
}
