package admission

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e"
	pb "github.com/sluice/sluice/internal/wire/interceptorv1"
)

func TestNVIDIABundle(t *testing.T) {
	t.Parallel()
	dir := e2e.NVIDIABundle(t)
	g := serve(t, "--bundle-path", dir, "--trust-root-dir", filepath.Join(dir, "trust-roots"), "--state-dir", t.TempDir())
	op := g.create(`{"name":"box","spec":{"policy":{"filesystem":{"readWrite":["/"]}}}}`)
	policy := op.policy(t, "spec", "policy")
	if rulesOf(policy) != "anthropic,egress-gateway,github,httpbin,nvidia-inference,openai" || len(policy.Filesystem.ReadWrite) != 3 ||
		policy.NetworkMiddlewares["apf_content_policy"].GetOrder() != 10 || op.get(t, "annotations", prefix+"bundle-id").GetStringValue() != "cedar-demo-bundle" {
		t.Errorf("admitted as %s", op)
	}
	snapshot, err := g.client.SnapshotProviderProfiles(t.Context(), &pb.ProviderProfileSnapshotRequest{})
	must(t, err)
	var ids []string
	for _, profile := range snapshot.Profiles {
		ids = append(ids, profile.Id)
	}
	if got := strings.Join(ids, ","); got != "anthropic,claude-code,github,nvidia-inference,slack" {
		t.Errorf("profiles: %s", got)
	}
}

// The token is checked here as a stranger would, with nothing but the published key.
func TestTokenVerifiesWithJWKS(t *testing.T) {
	t.Parallel()
	bundle := e2e.Files(t, map[string]string{"p.yaml": `kind: SandboxPolicy
metadata: {name: wiki}
spec:
  filesystem: {include_workdir: false, read_only: [/usr]}
  network_policies:
    wiki:
      binaries: [{path: /usr/bin/wget}]
      endpoints: [{host: wiki.example, port: 8443, protocol: rest, access: read-only}]
`})
	g := serve(t, "--bundle-path", bundle, "--unsigned", "--document-name", "wiki", "--document-key-id", "k1")
	op := g.admit("CreateSandbox", `{"annotations":{"mine":"x","apf.nvidia.com/bundle-id":"forged"}}`)
	if op.get(t, "name") != nil || op.get(t, "annotations", "mine") == nil || op.get(t, "annotations", prefix+"bundle-id") != nil {
		t.Errorf("admitted as %s", op)
	}

	var jwks map[string][]map[string]string
	_, body := g.server.Get(t, "/.well-known/jwks.json")
	must(t, json.Unmarshal([]byte(body), &jwks))
	decode := func(text string) []byte {
		data, err := base64.RawURLEncoding.DecodeString(text)
		must(t, err)
		return data
	}
	key, parts := jwks["keys"][0], strings.Split(op.token(t), ".")
	if key["kid"] != "k1" || key["crv"] != "Ed25519" || !ed25519.Verify(decode(key["x"]), []byte(parts[0]+"."+parts[1]), decode(parts[2])) {
		t.Errorf("the token does not verify with %s", body)
	}
	claims := operation(decode(parts[1]))
	if claims.get(t, "apf/spec-digest").GetStringValue() != "f0596b2daab4a9c8cbd4e85532b5f5161e536e3ffba502f57b29e3ee38f0df24" ||
		claims.get(t, "sub").GetStringValue() != "k1" || claims.get(t, "jti").GetStringValue() != g.records()[0].Get("correlation_id") {
		t.Errorf("claims: %s", claims)
	}
	// Without bindings, an update needs no word on the creator.
	g.admit("UpdateConfig", `{"sandbox":"named-by-openshell"}`)

	serve(t, "--bundle-path", bundle, "--unsigned").modify("CreateSandbox", `{}`, "inject_denied.no_policy")
}
