package provenance

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sluice/sluice/govern/projection"
)

func keyOf(seed byte) Key {
	return Key{ID: "k", Private: ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))}
}

func TestOnlyOwnTokensVerify(t *testing.T) {
	key := keyOf(1)
	claims := &Claims{Revision: 1<<63 + 1, Sandbox: Sandbox{"w", "box"}, Origin: &Origin{projection.Creator{Subject: "ann", Roles: []string{"a"}}, 5}}
	token, err := key.Sign(claims, time.Unix(1000, 0))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := key.Verify(token); err != nil || !reflect.DeepEqual(got, claims) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, claims)
	}
	parts := strings.Split(token, ".")
	foreign, _ := keyOf(2).Sign(claims, time.Now())
	unsigned, _ := jwt.NewWithClaims(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)
	symmetric, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(key.Private.Public().(ed25519.PublicKey)))
	edited := parts[0] + "." + base64.RawURLEncoding.EncodeToString([]byte(`{"apf/version":9}`)) + "." + parts[2]
	for _, bad := range []string{"", "a.b.c", foreign, unsigned, symmetric, edited} {
		if _, err := key.Verify(bad); err == nil {
			t.Errorf("%q verifies", bad)
		}
	}
	if got := []uint64{UnverifiedRevision(edited), UnverifiedRevision(foreign), UnverifiedRevision("a.b.c")}; got[0] != 9 || got[1] != claims.Revision || got[2] != 0 {
		t.Errorf("unverified revisions: %v", got)
	}
}

func TestTokenMustFitAnAnnotation(t *testing.T) {
	if _, err := keyOf(1).Sign(&Claims{Policy: strings.Repeat("a", MaxTokenBytes)}, time.Now()); !errors.Is(err, ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestLifeOfAToken(t *testing.T) {
	key, claims, signedAt := keyOf(1), new(Claims), time.Unix(1000, 0)
	lasting, _ := key.Sign(claims, signedAt)
	if now := time.Now(); claims.HasExpired(now) || IsDueForRenewal(lasting, now) || claims.Annotations(lasting)[AnnotationValidUntil] != "" {
		t.Error("a token without a TTL has an end")
	}
	key.TTL = time.Minute
	token, _ := key.Sign(claims, signedAt)
	claims, err := key.Verify(token)
	if err != nil || claims.Annotations(token)[AnnotationValidUntil] != "1060000" {
		t.Fatalf("got %+v, %v", claims, err)
	}
	for age, want := range map[int][2]bool{29: {false, false}, 30: {true, false}, 59: {true, false}, 60: {true, true}} {
		now := signedAt.Add(time.Duration(age) * time.Second)
		if got := [2]bool{IsDueForRenewal(token, now), claims.HasExpired(now)}; got != want {
			t.Errorf("after %d s, due and expired are %v", age, got)
		}
	}
}
